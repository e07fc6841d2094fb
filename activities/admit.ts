import { UsageError } from '../src/core/errors.js';
import type { Row } from '../src/core/item.js';
import { isRecord } from '../src/core/json.js';
import { isForCertificate } from '../src/core/review.js';
import { checkId } from '../src/jobs/intake/rows.js';
import { admitItem } from '../src/jobs/intake/single.js';
import { isOpen } from '../src/ledger/items/items.js';
import { findTurn } from '../src/ledger/jobs/sessions.js';
import type { Admission, NewItem } from '../src/protocol/activities.js';
import { isSession } from '../src/task/definition.js';
import { checkHidden } from '../src/task/hidden-columns.js';
import type { Runtime } from './runtime/runtime.js';
import type { Activity } from './support/activity.js';
import { jobForSingleItem } from './support/standing-job.js';
import { findTask, usageFailure } from './support/started-alone.js';
import { syncItem } from './sync-item.js';

/** Enters an item that a user started into the ledger, under the job that is named after its task. */
export async function admit(activity: Activity, request: NewItem): Promise<Admission> {
  const { runtime, context } = activity;
  const refuse = (message: string): never => {
    throw usageFailure(message);
  };
  if (!isRecord(request) || typeof request.task !== 'string' || !isRecord(request.input))
    refuse('The item workflow takes { task: "<name>", input: { …the row }, id? }.');
  const names = runtime.tasks.given().map(({ task }) => task.name);
  const loaded =
    (await findTask(activity, request.task)) ??
    refuse(`This worker has no task "${request.task}". It has: ${names.join(', ')}.`);
  const { task } = loaded;
  const { workflowExecution, taskQueue } = context.info;
  const workflowId = workflowExecution?.workflowId as string;
  const id = String(request.id ?? workflowId);
  const row = isSession(task) ? await rowOfTurn(runtime, task.name, id) : request.input;
  const bytes = Object.keys(row).find((column) => wasBuffer(row[column]));
  if (bytes)
    refuse(`The input's "${bytes}" is a Buffer, and a row must be JSON. Pass a document to startItem as "file".`);
  const problem = checkId(id);
  if (problem) refuse(`The item's ${problem}.`);
  await checkHidden(task, row).catch((error) => refuse(error.message));

  const orRefuse = (error: unknown): Promise<never> =>
    error instanceof UsageError ? refuse(error.message) : Promise.reject(error);
  const job = await jobForSingleItem(runtime, loaded, taskQueue).catch(orRefuse);
  const { item } = await admitItem(runtime.ledger, job, { id, row, workflowId }).catch(orRefuse);
  if (isOpen(item) && !isForCertificate(item) && item.workflowId !== workflowId)
    refuse(`Item ${JSON.stringify(id)} of job "${job.name}" is open already, in ${item.workflowId ?? 'a lane'}.`);
  const address = { job: job.key, seq: item.seq };
  return { ...address, state: (await syncItem(activity, address)) ?? undefined };
}

/** The row of a turn's item. It comes from the ledger, so that no text is too long for Temporal. */
async function rowOfTurn({ ledger }: Runtime, name: string, itemId: string): Promise<Row> {
  const turn = await findTurn(ledger.read, name, itemId);
  if (!turn?.state)
    throw usageFailure(`"${name}" is a session. Send it turns with client.session(name, id).send(text).`);
  return { session: turn.sessionId, text: turn.text };
}

/** What JSON makes of a Buffer, as when a workflow of the user's own passes one. */
function wasBuffer(cell: unknown): boolean {
  return isRecord(cell) && cell.type === 'Buffer' && Array.isArray(cell.data);
}
