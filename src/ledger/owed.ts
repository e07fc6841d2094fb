import { sql } from 'kysely';
import { atRevision, type Item, type Revision } from './items.js';
import { findJob, holdsLoneItems } from './jobs.js';
import { count, exists, type Items } from './selection.js';
import { type Db, OWED } from './tables.js';

// An item is owed from the change that its workflow must act on until the workflow has done so.

/** A workflow that is `asking` the model stays owed for the whole round. One that is `hearing` of a change is soon done. */
export type Errand = 'hearing' | 'asking';

export type OwedItem = Revision & Pick<Item, 'workflowId'>;

/** SQLite uses the partial index only if a query repeats its condition literally. */
const IS_OWED = sql<boolean>`owed > 0`;

/** Whether any item has an open workflow of its own, or is owed one. */
export async function hasLoneItems(db: Db, job: string): Promise<boolean> {
  const waiting = db.selectFrom('items').where('job', '=', job).where('status', '=', 'in_review');
  return (await exists(waiting)) || exists(owed(db, job, ['hearing', 'asking']));
}

/** Whether any workflow has work that it may do now. */
export async function hasOwed(db: Db, job: string): Promise<boolean> {
  return exists(owed(db, job, await errandsOf(db, job)));
}

export function countHearing(db: Db, job: string): Promise<number> {
  return count(owed(db, job, ['hearing']));
}

export async function awakeItems(db: Db, job: string): Promise<OwedItem[]> {
  return list(owed(db, job, await errandsOf(db, job)).where('owed', '=', OWED.awake));
}

/** The sleepers that are next in line, as many as keep each errand within its limit. */
export async function nextInLine(db: Db, job: string, limits: Record<Errand, number>): Promise<OwedItem[]> {
  const next: OwedItem[] = [];
  for (const errand of await errandsOf(db, job)) {
    const line = owed(db, job, [errand]);
    // Items that users start themselves take no place, or a steady stream of them would stop the line.
    const room = limits[errand] - (await count(line.where('owed', '=', OWED.awake).where('revision', '>', 1)));
    if (room > 0)
      next.push(...(await list(line.where('owed', '=', OWED.asleep).orderBy('status').orderBy('seq').limit(room))));
  }
  return next;
}

/** Leaves alone an item that has changed since, or whose workflow has acted. */
export async function setOwed(db: Db, items: readonly Revision[], state: keyof typeof OWED): Promise<void> {
  for (const item of items) await atRevision(db, item).where(IS_OWED).set({ owed: OWED[state] }).execute();
}

/** For a job that is being purged, whose workflows must not be started while they are deleted. */
export async function dropHearing(db: Db, job: string): Promise<void> {
  const hearing = db.updateTable('items').where('job', '=', job).where(IS_OWED).where('status', '!=', 'pending');
  await hearing.set({ owed: OWED.no }).execute();
}

/** What the workflows of a job's items may do now. */
async function errandsOf(db: Db, key: string): Promise<Errand[]> {
  const pause = (await findJob(db, { key }))?.pause;
  return pause && holdsLoneItems(pause) ? ['hearing'] : ['hearing', 'asking'];
}

function owed(db: Db, job: string, errands: readonly Errand[]): Items {
  const all = db.selectFrom('items').where('job', '=', job).where(IS_OWED);
  return errands.length > 1 ? all : all.where('status', errands[0] === 'asking' ? '=' : '!=', 'pending');
}

function list(items: Items): Promise<OwedItem[]> {
  return items.select(['job', 'seq', 'revision', 'workflow_id as workflowId']).execute();
}
