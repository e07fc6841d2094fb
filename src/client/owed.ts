import type { Client as TemporalClient, WorkflowHandle } from '@temporalio/client';
import { hasDue, type Item, owedItems } from '../ledger/items.js';
import { holdsLoneItems, type Job } from '../ledger/jobs.js';
import type { ItemAddress } from '../protocol/activities.js';
import { bulkTaskQueue, itemWorkflowId, passWorkflowId } from '../protocol/ids.js';
import { type JobInput, rolloverSignal, syncSignal } from '../protocol/workflows.js';
import type { Backend } from './backend.js';
import { inParallel } from './in-parallel.js';

// The ledger is written first, and says what Temporal work follows from it. All here is safe to repeat, so
// whatever a crash leaves undone, the next worker does.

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

export async function wakeOwed(backend: Backend, job: Job): Promise<void> {
  const held = job.pause !== null && holdsLoneItems(job.pause);
  const owed = (await owedItems(backend.ledger.read, job.key)).filter(({ status }) => !held || status !== 'pending');
  if (owed.length > 0) await wakeItems(await backend.temporal(), job, owed);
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
