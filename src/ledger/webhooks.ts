import type { Revision } from './items.js';
import { markSent, post } from './outbox.js';
import type { Db } from './tables.js';

/** No item has this `seq`. Its outbox entry stands for the job as a whole, and waits there until the job is finished. */
export const JOB_SEQ = 0;

/** Any item's event may have been the last, so the job's own falls due. */
export async function markEventsSent(db: Db, entries: readonly Revision[]): Promise<void> {
  await markSent(db, 'webhook', entries);
  const item = entries.find(({ seq }) => seq !== JOB_SEQ);
  if (item) await post(db, 'webhook', [{ job: item.job, seq: JOB_SEQ, revision: Date.now() % 2 ** 31 }]);
}

export async function hasItemEvents(db: Db, jobKey: string): Promise<boolean> {
  const entries = db
    .selectFrom('outbox')
    .select('seq')
    .where((eb) => eb.and({ job: jobKey, recipient: 'webhook' }));
  return (await entries.where('seq', '>', JOB_SEQ).limit(1).executeTakeFirst()) !== undefined;
}

/** A number that rises with every change to any of the job's items. */
export async function sumOfRevisions(db: Db, jobKey: string): Promise<string> {
  const query = db
    .selectFrom('items')
    .select((eb) => eb.fn.sum('revision').as('sum'))
    .where('job', '=', jobKey);
  return String((await query.executeTakeFirstOrThrow()).sum);
}
