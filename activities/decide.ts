import { ApplicationFailure } from '@temporalio/activity';
import type { DecisionOutcome, IdentifiedDecision } from '../src/core/decision.js';
import { approvalCheck } from '../src/jobs/review/approval.js';
import { commitDecisions, commitOne, decideItem } from '../src/jobs/review/decide.js';
import { ITEMS_A_COMMIT } from '../src/jobs/review/groups.js';
import { deliver } from '../src/jobs/review/outbox.js';
import { findItem } from '../src/ledger/items.js';
import { deadlineOf, longestWaiting } from '../src/ledger/reviews.js';
import type { ItemAddress } from '../src/protocol/activities.js';
import type { Runtime } from './runtime.js';
import { servicesOf } from './support/services.js';

export async function decide(
  runtime: Runtime,
  address: ItemAddress,
  decision: IdentifiedDecision,
): Promise<DecisionOutcome> {
  const { ledger, tasks } = runtime;
  const job = await runtime.job(address);
  const item = job && (await findItem(ledger.read, job.key, address));
  if (!job || !item) throw ApplicationFailure.nonRetryable('The job of this item has been purged.', 'Purged');
  return decideItem(ledger, job, item, decision, approvalCheck(ledger, tasks));
}

export async function close(
  runtime: Runtime,
  address: ItemAddress,
  revision: number,
  cause: 'deadline' | 'cancelled',
): Promise<void> {
  const job = await runtime.job(address);
  if (job) await commitOne(runtime.ledger, job, { seq: address.seq, revision, action: cause });
}

export async function expire(runtime: Runtime, jobKey: string): Promise<number | null> {
  for (;;) {
    const job = await runtime.job({ job: jobKey });
    if (!job) return null;
    const oldest = await longestWaiting(runtime.ledger.read, jobKey, ITEMS_A_COMMIT);
    const overdue = oldest.filter((item) => (deadlineOf(job, item) ?? Number.POSITIVE_INFINITY) <= Date.now());
    if (overdue.length === 0) {
      await deliver(servicesOf(runtime), job);
      return oldest[0] ? deadlineOf(job, oldest[0]) : null;
    }
    const proposals = overdue.map(({ seq, revision }) => ({ seq, revision, action: 'deadline' as const }));
    await commitDecisions(runtime.ledger, job, proposals);
  }
}
