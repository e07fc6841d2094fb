import { sql } from 'kysely';
import { type Item, type ItemKey, toItem } from './items.js';
import { count, exists, type Items } from './selection.js';
import { type Db, decode, encode, type Group } from './tables.js';

export interface WaitingFilter {
  group?: Group;
  /** Only items that came later in the job than the one with this `seq`. */
  after?: number;
  /** Only items that have waited since this time or before. */
  until?: number;
  /** Leaves out items that anyone else has claimed. */
  freeFor?: string;
  limit?: number;
}

export async function waitingItems(db: Db, job: string, filter: WaitingFilter = {}): Promise<Item[]> {
  const { group, after, until, freeFor, limit } = filter;
  let query = waiting(db, job).selectAll().orderBy('seq');
  if (group) query = query.where('review_group', '=', encode({ rule: group.rule, field: group.field }));
  if (after !== undefined) query = query.where('seq', '>', after);
  if (until !== undefined) query = query.where('updated_at', '<=', until);
  if (freeFor !== undefined)
    query = query.where((eb) =>
      eb.or([
        eb('claimed_by', 'is', null),
        eb('claimed_until', '<=', Date.now()),
        eb('claimed_by', '=', encode(freeFor)),
      ]),
    );
  if (limit !== undefined) query = query.limit(limit);
  return (await query.execute()).map(toItem);
}

export function countWaiting(db: Db, job: string): Promise<number> {
  return count(waiting(db, job));
}

/** Largest first. `latest` is when the last of its items began to wait. */
export async function waitingGroups(db: Db, job: string): Promise<(Group & { count: number; latest: number })[]> {
  const rows = await waiting(db, job)
    .select((eb) => ['review_group', eb.fn.countAll<number>().as('count'), eb.fn.max('updated_at').as('latest')])
    .groupBy('review_group')
    .orderBy('count', 'desc')
    .orderBy('review_group')
    .execute();
  return rows.map(({ review_group, count, latest }) => ({ ...(decode(review_group) as Group), count, latest }));
}

/** A claim is advice to other reviewers. It is no part of the revision, which alone settles a race. */
export async function setClaim(db: Db, { job, seq }: ItemKey, claim: Item['claim']): Promise<void> {
  await db
    .updateTable('items')
    .set({ claimed_by: claim && encode(claim.by), claimed_until: claim?.until ?? Date.now() })
    .where('job', '=', job)
    .where('seq', '=', seq)
    .execute();
}

/** Whether a reviewer has had any of the job's items open since this time. */
export function claimedSince(db: Db, job: string, time: number): Promise<boolean> {
  // SQLite uses the partial index only if a query repeats its condition literally.
  const claimed = db.selectFrom('items').where('job', '=', job).where(sql<boolean>`claimed_until > 0`);
  return exists(claimed.where('claimed_until', '>', time));
}

function waiting(db: Db, job: string): Items {
  return db.selectFrom('items').where('job', '=', job).where('status', '=', 'in_review');
}
