import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { deadlineOf, resultOf } from '../src/client/results.js';
import { checkId, hashOf } from '../src/client/rows.js';
import { isRecord } from '../src/core/json.js';
import { attemptsOf, type StoredAttempt, totalsOf } from '../src/ledger/attempts.js';
import { endOfRound, hasOwnWorkflow } from '../src/ledger/endings.js';
import { addItems, knownHashes } from '../src/ledger/intake.js';
import { type Change, findItem, type Item, transition } from '../src/ledger/items.js';
import { findJob, type Job, saveJob } from '../src/ledger/jobs.js';
import { newKey } from '../src/ledger/migrate.js';
import { setOwed } from '../src/ledger/owed.js';
import type { Db } from '../src/ledger/tables.js';
import type { AttemptSummary, ItemAddress, ItemResult, ItemState, NewItem } from '../src/protocol/activities.js';
import { compileTask } from '../src/task/define.js';
import { isSession } from '../src/task/definition.js';
import { applySettings, specOf } from '../src/task/settings.js';
import type { Runtime } from './runtime.js';
import { findTask, rowOfTurn } from './session-turns.js';
import { summarizeIssues, summarizeReply, summarizeVerdict } from './summaries.js';

const MAX_HISTORY = 20;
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
    if ((item.status === 'pending' || item.status === 'in_review') && item.workflowId !== workflowId)
      refuse(`Item "${id}" of job "${job.name}" is open already, in ${item.workflowId ?? 'a batch'}.`);
    return { job: job.key, seq: item.seq };
  });
}

export async function syncItem(runtime: Runtime, address: ItemAddress, queued: boolean): Promise<ItemState | null> {
  const { read } = runtime.ledger;
  const job = await runtime.job(address);
  const item = job && (await findItem(read, job.key, address));
  if (!job || !item) return null;

  const owned = hasOwnWorkflow(item) && item.workflowId === activityInfo().workflowExecution?.workflowId;
  if (item.status === 'in_review' ? item.owed : queued) await runtime.queues.tell(job, item);
  // An item that is asking the model stays owed, so that resuming its job wakes it.
  if (owned && item.owed && item.status !== 'pending') await runtime.ledger.write((db) => setOwed(db, [item], 'no'));
  await runtime.moveLine(job);

  const { id, seq, revision, round, status, hint } = item;
  const attempts = (await attemptsOf(read, item)).filter((attempt) => attempt.round === round);
  const history = attempts.flatMap(summarize).slice(-MAX_HISTORY);
  const result = await resultFor(read, item);
  return {
    id,
    seq,
    revision,
    round,
    status,
    hint,
    owned,
    history,
    result,
    policy: job.spec.policy,
    deadline: deadlineOf(job, item),
  };
}

export async function close(
  runtime: Runtime,
  address: ItemAddress,
  revision: number,
  cause: 'deadline' | 'cancelled',
): Promise<void> {
  await runtime.ledger.write(async (db) => {
    const job = await findJob(db, { key: address.job });
    const item = job && (await findItem(db, job.key, address));
    if (!job || item?.revision !== revision || (item.status !== 'pending' && item.status !== 'in_review')) return;
    const change: Change =
      cause === 'deadline' ? await atDeadline(db, job, item) : { status: 'cancelled', issues: item.issues };
    await transition(db, item, `${cause}/${revision}`, { ...change, owed: 'awake' });
  });
}

/** An audit that nobody did leaves the answer as it was: it had passed its checks. */
async function atDeadline(db: Db, job: Job, item: Item): Promise<Change> {
  const attempts = await attemptsOf(db, item);
  const passed = attempts.findLast(({ judgement }) => judgement?.kind === 'pass');
  if (item.audit === 'waiting' && passed) return { ...endOfRound(job, 'accepted', passed, attempts), audit: null };

  const issues = [
    ...item.issues,
    { rule: 'review_deadline', path: [], message: 'Nobody decided before the deadline.' },
  ];
  const { onDeadline } = job.spec.review;
  return onDeadline === 'fail'
    ? { status: 'failed', issues }
    : { status: 'defaulted', value: onDeadline.default, issues };
}

async function resultFor(db: Db, item: Item): Promise<ItemResult> {
  const result = {
    ...resultOf(item, await totalsOf(db, item)),
    issues: summarizeIssues(item.issues),
    flags: summarizeIssues(item.flags),
  };
  return JSON.stringify(result.value).length > MAX_RESULT ? { ...result, value: null, valueInLedger: true } : result;
}

function summarize({ number, reply, judgement }: StoredAttempt): AttemptSummary[] {
  return judgement ? [{ number, reply: summarizeReply(reply), verdict: summarizeVerdict(judgement) }] : [];
}
