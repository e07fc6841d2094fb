import { deliver } from '../src/jobs/outbox.js';
import { readResult } from '../src/jobs/report/results.js';
import { snapshotOf, summarizeIssues } from '../src/jobs/summaries.js';
import { attemptsOf } from '../src/ledger/calls/attempts.js';
import { detachWorkflow } from '../src/ledger/items/item-workflows.js';
import { findItem, type Item, isOpen } from '../src/ledger/items/items.js';
import type { Job } from '../src/ledger/jobs/jobs.js';
import { markSent } from '../src/ledger/jobs/outbox.js';
import { deadlineOf } from '../src/ledger/reviews/waiting.js';
import type { Db } from '../src/ledger/tables.js';
import type { ItemAddress, ItemResult, ItemState } from '../src/protocol/activities.js';
import { itemWorkflowId } from '../src/protocol/ids.js';
import { withHeldResult } from '../src/review/certify/hold.js';
import { type Activity, servicesOf } from './support/activity.js';

/** Temporal takes a result of 2 MB, and a character may take three bytes. */
const MAX_RESULT_CHARACTERS = 500_000;

export async function syncItem(activity: Activity, address: ItemAddress): Promise<ItemState | null> {
  const { runtime, context } = activity;
  const { ledger } = runtime;
  const caller = context.info.workflowExecution?.workflowId;
  const isOwned = (item: Item): boolean => item.hasWorkflow && item.workflowId === caller;
  const job = await runtime.job(address);
  if (!job) return null;
  // The workflow that started an item waits for no certificate. The one that Amends starts for a review does.
  const isStarter = caller !== itemWorkflowId(job, address.seq);
  const item = await ledger.write(async (db) => {
    const stored = await findItem(db, address.job, address);
    const found = stored && (isStarter ? await withHeldResult(db, stored) : stored);
    if (!found || !isOwned(found)) return found;
    await markSent(db, 'workflow', [found]);
    if (!isOpen(found)) await detachWorkflow(db, found);
    return found;
  }, job.key);
  if (!item) return null;

  // A worker of a user's own has nothing else that empties the outbox.
  await deliver(servicesOf(activity), job);
  const attempts = await attemptsOf(ledger.read, item);
  return {
    ...snapshotOf(item, attempts),
    owned: isOwned(item),
    inLane: item.status === 'pending' && !item.alone,
    result: await resultFor(ledger.read, job, item),
    policy: job.spec.policy,
    deadline: deadlineOf(job, item),
  };
}

async function resultFor(db: Db, job: Job, item: Item): Promise<ItemResult> {
  const result = {
    ...(await readResult(db, job, item)),
    issues: summarizeIssues(item.issues),
    flags: summarizeIssues(item.flags),
  };
  if (JSON.stringify(result.value).length > MAX_RESULT_CHARACTERS)
    return { ...result, value: null, original: null, evidence: [], valueInLedger: true };
  const fits = JSON.stringify([result.value, result.original, result.evidence]).length <= MAX_RESULT_CHARACTERS;
  return fits ? result : { ...result, original: null, evidence: [] };
}
