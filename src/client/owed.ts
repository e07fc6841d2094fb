import type { Client as TemporalClient, WorkflowHandle } from '@temporalio/client';
import { hasDue, type Item } from '../ledger/items.js';
import type { Job } from '../ledger/jobs.js';
import { awakeItems, type Errand, nextInLine, setOwed } from '../ledger/owed.js';
import { claimedSince } from '../ledger/reviews.js';
import type { Db } from '../ledger/tables.js';
import type { ItemAddress } from '../protocol/activities.js';
import { bulkTaskQueue, itemWorkflowId, passWorkflowId } from '../protocol/ids.js';
import { type JobInput, rolloverSignal, syncSignal } from '../protocol/workflows.js';
import type { Backend } from './backend.js';
import { inParallel } from './in-parallel.js';

// The ledger is written first, and says what Temporal work follows from it. All here is safe to repeat, so
// whatever a crash leaves undone, the next worker does.

type Waker = Pick<Backend, 'ledger' | 'temporal'>;

/** Enough to keep Temporal busy, and few enough that their workflows stay in the worker's cache. */
const MAX_AWAKE = 16;
/** A decision queues behind the tasks of those that are awake, so they make way while someone is reviewing. */
const MAX_AWAKE_BESIDE_REVIEWERS = 2;
/** A reviewer holds no claim between two items, and all that woke in that gap would be ahead of the next decision. */
const BETWEEN_ITEMS_MS = 10_000;
/** Each holds one of a worker's activity slots, and decisions need some too. */
const MAX_ASKING = 500;

/** Has each item's own workflow read the ledger, starting it if it is not open. */
export async function wakeItems(
  temporal: TemporalClient,
  job: Job,
  items: readonly Pick<Item, 'seq' | 'workflowId'>[],
): Promise<void> {
  await inParallel(items, 8, ({ seq, workflowId }) => {
    const address: ItemAddress = { job: job.key, seq };
    return temporal.workflow.signalWithStart('item', {
      workflowId: workflowId ?? itemWorkflowId(job, seq),
      taskQueue: job.reviewQueue,
      args: [address],
      signal: syncSignal,
      signalArgs: [],
    });
  });
}

/**
 * Wakes as many of the sleepers as there is room for. Each calls this again when it is done, so the line moves as fast
 * as the workers do, and a reviewer's decision never waits behind thousands of tasks.
 */
export async function wakeNext({ ledger, temporal }: Waker, job: Job): Promise<void> {
  const limits = await placesFor(ledger.read, job);
  if ((await nextInLine(ledger.read, job.key, limits)).length === 0) return;
  const client = await temporal();
  const items = await ledger.write(async (db) => {
    const next = await nextInLine(db, job.key, limits);
    await setOwed(db, next, 'awake');
    return next;
  });
  await wakeItems(client, job, items).catch(async (error) => {
    await ledger.write((db) => setOwed(db, items, 'asleep'));
    throw error;
  });
}

/** How many of the job's workflows may be awake at once. */
export async function placesFor(db: Db, job: Job): Promise<Record<Errand, number>> {
  const reviewing = await claimedSince(db, job.key, Date.now() - BETWEEN_ITEMS_MS);
  return {
    hearing: reviewing ? MAX_AWAKE_BESIDE_REVIEWERS : MAX_AWAKE,
    asking: MAX_AWAKE + Math.min(job.spec.concurrency, MAX_ASKING),
  };
}

/** Gets the line moving, though those at its head have been paused or lost, or their waker has died. */
export async function wakeOwed(waker: Waker, job: Job): Promise<void> {
  const awake = await awakeItems(waker.ledger.read, job.key);
  if (awake.length > 0) await wakeItems(await waker.temporal(), job, awake);
  await wakeNext(waker, job);
}

/** Starts a pass over the job's pending items, or joins the one that is open. */
export async function joinPass(
  temporal: TemporalClient,
  job: Job,
  options: Pick<JobInput, 'rolloverAt'> = {},
): Promise<WorkflowHandle> {
  const workflowId = passWorkflowId(job, job.taskVersion);
  const input: JobInput = { job: job.key, version: job.taskVersion, ...options };
  try {
    return await temporal.workflow.start('job', {
      workflowId,
      taskQueue: bulkTaskQueue(job, job.taskVersion),
      args: [input],
    });
  } catch (error) {
    if (!isNamed(error, 'WorkflowExecutionAlreadyStartedError')) throw error;
  }

  // Its lanes may be waiting on a worker that is dead. A rollover has them ask again at once, rather than after a
  // timeout, and read the job's latest settings. If that worker lives, they only rejoin its calls.
  const pass = temporal.workflow.getHandle(workflowId);
  const lanes = ((await pass.describe()).raw.pendingChildren ?? []).flatMap((child) => child.workflowId ?? []);
  const { namespace } = temporal.options;
  await Promise.allSettled(
    [workflowId, ...lanes].map(async (id) => {
      await temporal.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId: id } });
      if (id !== workflowId) await temporal.workflow.getHandle(id).signal(rolloverSignal);
    }),
  );
  return pass;
}

/** Ends the pass of a version that the job has left. No worker will poll for it again. */
export async function abandonPass(backend: Backend, job: Job): Promise<void> {
  if (!(await hasDue(backend.ledger.read, job, 'lane'))) return;
  const pass = (await backend.temporal()).workflow.getHandle(passWorkflowId(job, job.taskVersion));
  await pass.terminate('The job has adopted another version of its task.').catch((error) => {
    if (!isNamed(error, 'WorkflowNotFoundError')) throw error;
  });
}

/** By name, so that telling Temporal's errors apart does not load its client. */
export function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}
