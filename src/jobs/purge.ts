import { setTimeout as sleep } from 'node:timers/promises';
import type { Client as TemporalClient } from '@temporalio/client';
import type { StopOptions } from '../calls/batches/stop.js';
import { slicesOf } from '../core/lists.js';
import { workflowIdsOf } from '../ledger/items/pages.js';
import { deleteJob, type Job, pauseJob } from '../ledger/jobs/jobs.js';
import { emptyOutbox } from '../ledger/jobs/outbox.js';
import { sessionIdsOf } from '../ledger/jobs/sessions.js';
import { eraseDeleted } from '../ledger/ledger.js';
import { passWorkflowId, queueWorkflowId, sessionWorkflowId, workflowPrefix } from '../protocol/ids.js';
import type { Backend } from './backend.js';
import { inParallel } from './in-parallel.js';
import type { JobLock } from './lock.js';
import { operateOn } from './operations.js';

const GRPC_NOT_FOUND = 5;
/** Temporal deletes in the background. This is how long to watch it with no progress before leaving it to finish. */
const STALLED_MS = 30_000;

/** Removes all of a job. Temporal goes first, so that a purge that is cut short can be run again. */
export async function purge(backend: Backend, jobName: string, options: StopOptions = {}): Promise<void> {
  await operateOn(backend, jobName, 'purge', async (job, lock) => {
    await (await import('../calls/batches/stop.js')).purgeBatches(backend, job, options);
    await removeWorkflows(backend, job, lock);
    await (await import('./save-results.js')).removeSavedResults(backend.dataDir, job.name);
    await lock.write((db) => deleteJob(db, job.key), null);
  });
  await eraseDeleted(backend.ledger);
}

async function removeWorkflows(backend: Backend, job: Job, lock: JobLock): Promise<void> {
  const { ledger } = backend;
  const temporal = await backend.temporal();
  await lock.begin({ kind: 'purge' });
  await lock.write(async (db) => {
    await pauseJob(db, job.key, { code: 'requested', message: 'It is being purged.' });
    await emptyOutbox(db, job.key);
  });

  // Listing lags behind, and does not find workflows whose ids their users chose, so the known ids are asked for too.
  const known = new Set([passWorkflowId(job, 'bulk'), passWorkflowId(job, 'retries'), queueWorkflowId(job)]);
  for (const sessionId of await sessionIdsOf(ledger.read, job.name))
    known.add(sessionWorkflowId(job.ledger, { name: job.name, sessionId }));
  for (const workflowId of await workflowIdsOf(ledger.read, job.key)) known.add(workflowId);
  await inParallel([...known], 8, (workflowId) => remove(temporal, { workflowId }));

  const foreign = [...known].filter((id) => !id.startsWith(workflowPrefix(job)));
  await removeAll(temporal, `WorkflowId STARTS_WITH ${JSON.stringify(workflowPrefix(job))}`);
  for (const ids of slicesOf(foreign, 100))
    await removeAll(temporal, `WorkflowId IN (${ids.map((id) => JSON.stringify(id))})`);
}

/** Deletes every run that the query finds, and waits for them to go. */
async function removeAll(temporal: TemporalClient, query: string): Promise<void> {
  const asked = new Set<string>();
  for (let fewest = Number.POSITIVE_INFINITY, since = Date.now(); Date.now() - since < STALLED_MS; await sleep(200)) {
    const runs = [];
    for await (const { workflowId, runId } of temporal.workflow.list({ query })) runs.push({ workflowId, runId });
    if (runs.length === 0) return;
    if (runs.length < fewest) [fewest, since] = [runs.length, Date.now()];
    await inParallel(
      runs.filter(({ runId }) => !asked.has(runId)),
      8,
      (run) => remove(temporal, run),
    );
    for (const { runId } of runs) asked.add(runId);
  }
}

async function remove(
  temporal: TemporalClient,
  workflowExecution: { workflowId: string; runId?: string },
): Promise<void> {
  try {
    await temporal.workflowService.deleteWorkflowExecution({
      namespace: temporal.options.namespace,
      workflowExecution,
    });
  } catch (error) {
    if ((error as { code?: number }).code !== GRPC_NOT_FOUND) throw error;
  }
}
