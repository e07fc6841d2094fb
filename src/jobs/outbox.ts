import type { Client as TemporalClient } from '@temporalio/client';
import { slicesOf } from '../core/lists.js';
import { attemptsByItem } from '../ledger/calls/attempts.js';
import { attachWorkflow, overdueAlone, runningAlone } from '../ledger/items/item-workflows.js';
import { findItems, type Item, type Revision } from '../ledger/items/items.js';
import type { Job } from '../ledger/jobs/jobs.js';
import { markSent, post, putOff, unsent } from '../ledger/jobs/outbox.js';
import { countWaiting, deadlineOf } from '../ledger/reviews/waiting.js';
import type { Db } from '../ledger/tables.js';
import { queueWorkflowId } from '../protocol/ids.js';
import { enqueueSignal, type ItemInput, type QueueInput, resolvedSignal, syncSignal } from '../protocol/workflows.js';
import type { Services } from './services.js';
import { snapshotOf } from './summaries.js';

// Sends the signals that the ledger's outbox lists. Any process may, and a signal that goes twice does no harm.

/** The queue's page of entries is one signal. Item workflows get a signal each. */
const PAGE = { queue: 250, workflow: 25 };
const SEND = { queue: signalQueue, workflow: signalItems };

/** Sends a page of entries to each recipient. Returns whether more may be waiting. */
export async function deliver(services: Services, job: Job): Promise<boolean> {
  let more = false;
  for (const recipient of ['queue', 'workflow'] as const) {
    const limit = PAGE[recipient];
    if ((await send(services, job, recipient, { limit })) === limit) more = true;
  }
  return more;
}

/** Has the workflows of items with something to do read the ledger again, and starts any that were lost. */
export async function wakeWorkflows(services: Services, job: Job): Promise<void> {
  const { ledger } = services;
  const due = async (db: Db, limit?: number): Promise<Revision[]> => [
    ...(await runningAlone(db, job.key, limit)),
    ...(await overdueAlone(db, job)),
  ];
  if ((await due(ledger.read, 1)).length > 0) await ledger.write(async (db) => post(db, 'workflow', await due(db)));
  await deliver(services, job);
}

/** Makes sure that each waiting item has a running workflow, for the `decide` signal. Returns them with its id. */
export async function startWorkflows(services: Services, job: Job, items: readonly Item[]): Promise<Item[]> {
  const { ledger } = services;
  const started: Item[] = [];
  for (const page of slicesOf(items, PAGE.workflow)) {
    const seqs = page.map(({ seq }) => seq);
    const lacking = page.filter(({ status, hasWorkflow }) => status === 'in_review' && !hasWorkflow);
    // If Temporal cannot be reached, nothing is left for a worker to start later.
    if (lacking.length > 0) await services.temporal();
    await Promise.all(lacking.map((item) => ledger.write((db) => attachWorkflow(db, job, item))));
    await send(services, job, 'workflow', { seqs });
    const now = await findItems(ledger.read, job.key, seqs);
    started.push(...page.map((item) => ({ ...item, workflowId: now.get(item.seq)?.workflowId ?? null })));
  }
  return started;
}

/** Has the queue set its timer by the ledger, as when the job's deadline has changed. */
export function syncQueue(temporal: TemporalClient, job: Job): Promise<void> {
  return signalWithStartQueue(temporal, job, syncSignal.name, []);
}

async function send(
  { ledger, temporal }: Services,
  job: Job,
  recipient: keyof typeof SEND,
  which: Parameters<typeof unsent>[3],
): Promise<number> {
  if ((await unsent(ledger.read, job.key, recipient, which)).length === 0) return 0;
  const client = await temporal();
  const entries = await ledger.write(async (db) => {
    const free = await unsent(db, job.key, recipient, which);
    await putOff(db, recipient, free);
    return free;
  }, job.key);
  try {
    const seqs = entries.map(({ seq }) => seq);
    await SEND[recipient](client, ledger.read, job, [...(await findItems(ledger.read, job.key, seqs)).values()]);
  } catch (error) {
    await ledger.write((db) => putOff(db, recipient, entries, 0), job.key);
    throw error;
  }
  await ledger.write((db) => markSent(db, recipient, entries), job.key);
  return entries.length;
}

async function signalQueue(temporal: TemporalClient, db: Db, job: Job, items: Item[]): Promise<void> {
  const common = { waiting: await countWaiting(db, job.key), at: Date.now() };
  for (const signal of [enqueueSignal, resolvedSignal]) {
    const events = items
      .filter(({ status }) => (status === 'in_review') === (signal === enqueueSignal))
      .map((item) => ({ id: item.id, revision: item.revision, deadline: deadlineOf(job, item), ...common }));
    if (events.length > 0) await signalWithStartQueue(temporal, job, signal.name, events);
  }
}

async function signalWithStartQueue(
  temporal: TemporalClient,
  job: Job,
  signal: string,
  signalArgs: unknown[],
): Promise<void> {
  const input: QueueInput = { job: job.key };
  const start = { workflowId: queueWorkflowId(job), taskQueue: job.reviewQueue, args: [input] };
  await temporal.workflow.signalWithStart('reviewQueue', { ...start, signal, signalArgs });
}

async function signalItems(temporal: TemporalClient, db: Db, job: Job, items: Item[]): Promise<void> {
  const seqs = items.map(({ seq }) => seq);
  const histories = await attemptsByItem(db, job.key, seqs);
  const signal = (item: Item): Promise<unknown> => {
    const input: ItemInput = { job: job.key, seq: item.seq, snapshot: snapshotOf(item, histories.get(item.seq) ?? []) };
    const start = { workflowId: item.workflowId as string, taskQueue: job.reviewQueue, args: [input] };
    return temporal.workflow.signalWithStart('item', { ...start, signal: syncSignal, signalArgs: [] });
  };
  await Promise.all(items.filter(({ hasWorkflow }) => hasWorkflow).map(signal));
}
