import { Client, Connection, type WorkflowHandle } from '@temporalio/client';
import { acquireEngine } from '../../src/engine/engine.js';
import { dataDirOf } from './amends.js';
import { cleanEnv } from './programs.js';
import type { Trial } from './trial.js';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** The history of every workflow run in the trial's data directory, whose engine is started again for this. */
export async function readHistories(trial: Trial): Promise<HistoryEvent[][]> {
  const engine = await acquireEngine({ dataDir: dataDirOf(trial), env: cleanEnv() });
  trial.defer(() => engine.release());
  const connection = await Connection.connect(engine.connection);
  trial.defer(() => connection.close());
  const { workflow } = new Client({ connection, namespace: engine.namespace });

  const runs = new Map<string, string>();
  for await (const { runId, workflowId } of workflow.list()) runs.set(runId, workflowId);
  if (runs.size === 0) throw new Error('Temporal lists no workflow of the job.');

  const histories: HistoryEvent[][] = [];
  for (const [runId, workflowId] of runs) {
    const events = (await workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
    histories.push(events);
    // The list lags behind, so the runs that a history names join the loop.
    for (const event of events) {
      const next = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution;
      if (next) runs.set(next, workflowId);
      if (child?.runId && child.workflowId) runs.set(child.runId, child.workflowId);
    }
  }
  return histories;
}
