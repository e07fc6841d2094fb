import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { isRecord } from '../src/core/json.js';
import { checkId, hashOf } from '../src/jobs/intake/rows.js';
import { resultOf } from '../src/jobs/report/results.js';
import { reviewFactsOf } from '../src/jobs/review/history.js';
import { deliver } from '../src/jobs/review/outbox.js';
import { snapshotOf, summarizeIssues } from '../src/jobs/summaries.js';
import { attemptsOf, type StoredAttempt, totalsOf } from '../src/ledger/attempts.js';
import { decisionsOf } from '../src/ledger/decisions.js';
import { addItems, knownHashes } from '../src/ledger/intake.js';
import { detachWorkflow } from '../src/ledger/item-workflows.js';
import { findItem, type Item, isOpen } from '../src/ledger/items.js';
import { findJob, saveJob } from '../src/ledger/jobs.js';
import { newKey } from '../src/ledger/migrate.js';
import { markSent } from '../src/ledger/outbox.js';
import { deadlineOf } from '../src/ledger/reviews.js';
import type { Db } from '../src/ledger/tables.js';
import type { ItemAddress, ItemResult, ItemState, NewItem } from '../src/protocol/activities.js';
import { compileTask } from '../src/task/define.js';
import { isSession } from '../src/task/definition.js';
import { applySettings, specOf } from '../src/task/settings.js';
import type { Runtime } from './runtime.js';
import { findTask, rowOfTurn } from './session-turns.js';
import { servicesOf } from './support/services.js';

/** In characters of up to three bytes, under Temporal's 2 MB. */
const MAX_RESULT = 500_000;

/** Enters an item that a user started into the ledger, under the job that is named after its task. */
export async function admit(runtime: Runtime, request: NewItem): Promise<ItemAddress> {
  const refuse = (message: string): never => {
    throw ApplicationFailure.nonRetryable(message, 'UsageError');
  };
  if (!isRecord(request) || typeof request.task !== 'string' || !isRecord(request.input))
    refuse('The item workflow takes { task: "<name>", input: { …the row }, id? }.');
  const names = runtime.tasks.given().map(({ task }) => task.name);
  const { task, path } =
    (await findTask(runtime, request.task)) ??
    refuse(`This worker has no task "${request.task}". It has: ${names.join(', ')}.`);
  const { workflowExecution, taskQueue } = activityInfo();
  const workflowId = workflowExecution?.workflowId as string;
  const id = String(request.id ?? workflowId);
  const row = isSession(task) ? await rowOfTurn(runtime, task.name, id) : request.input;
  const hash = hashOf(row);
  const problem = checkId(id);
  if (problem) refuse(`The item's ${problem}.`);

  return runtime.ledger.write(async (db) => {
    let job = await findJob(db, { name: task.name });
    if (job && job.taskName !== task.name) refuse(`The job named "${job.name}" belongs to the task "${job.taskName}".`);
    if (!job || job.followsTask) {
      const settings = job?.settings ?? {};
      const setup = {
        taskName: task.name,
        taskVersion: compileTask(task).version,
        taskPath: path ?? job?.taskPath ?? null,
        settings,
      };
      const names = { key: newKey(), ledger: runtime.ledger.key, name: task.name, reviewQueue: taskQueue };
      job = await saveJob(db, { ...names, ...setup, followsTask: true, spec: specOf(applySettings(task, settings)) });
    }
    await addItems(db, job.key, [{ id, row, hash, workflowId }]);
    const item = (await findItem(db, job.key, { id })) as Item;
    if ((await knownHashes(db, job.key, [id])).get(id) !== hash)
      refuse(`Job "${job.name}" has an item "${id}" with another input. Give this one an id of its own.`);
    if (isOpen(item) && item.workflowId !== workflowId)
      refuse(`Item "${id}" of job "${job.name}" is open already, in ${item.workflowId ?? 'a batch'}.`);
    return { job: job.key, seq: item.seq };
  });
}

export async function syncItem(runtime: Runtime, address: ItemAddress): Promise<ItemState | null> {
  const { ledger } = runtime;
  const caller = activityInfo().workflowExecution?.workflowId;
  const isOwned = (item: Item): boolean => item.hasWorkflow && item.workflowId === caller;
  const item = await ledger.write(async (db) => {
    const found = await findItem(db, address.job, address);
    if (!found || !isOwned(found)) return found;
    await markSent(db, 'workflow', [found]);
    if (!isOpen(found)) await detachWorkflow(db, found);
    return found;
  });
  const job = await runtime.job(address);
  if (!job || !item) return null;

  // A worker of a user's own has nothing else that empties the outbox.
  await deliver(servicesOf(runtime), job);
  const attempts = await attemptsOf(ledger.read, item);
  return {
    ...snapshotOf(item, attempts),
    owned: isOwned(item),
    inLane: item.status === 'pending' && !item.alone,
    result: await resultFor(ledger.read, item, attempts),
    policy: job.spec.policy,
    deadline: deadlineOf(job, item),
  };
}

async function resultFor(db: Db, item: Item, attempts: StoredAttempt[]): Promise<ItemResult> {
  const result = {
    ...resultOf(item, await totalsOf(db, item), reviewFactsOf(item, attempts, await decisionsOf(db, item))),
    issues: summarizeIssues(item.issues),
    flags: summarizeIssues(item.flags),
  };
  if (JSON.stringify(result.value).length > MAX_RESULT)
    return { ...result, value: null, original: null, valueInLedger: true };
  return JSON.stringify([result.value, result.original]).length > MAX_RESULT ? { ...result, original: null } : result;
}
