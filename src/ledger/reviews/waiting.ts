import { isForCertificate, type Review } from '../../core/review.js';
import { prepared } from '../database/prepared.js';
import { decode, type Encoded, encode } from '../encoding.js';
import { type Item, toItem } from '../items/items.js';
import { exists, type Items } from '../items/selection.js';
import { countByStatus } from '../items/tallies.js';
import type { Job } from '../jobs/jobs.js';
import type { Db, Group } from '../tables.js';
import { claimedByOthers } from './review-claims.js';

export interface WaitingFilter {
  group?: Group;
  /** Only items that came later in the job than the one with this `seq`. */
  after?: number;
  /** Only items that have waited since this time or before. */
  until?: number;
  limit?: number;
}

export async function waitingItems(db: Db, jobKey: string, filter: WaitingFilter = {}): Promise<Item[]> {
  return (await filtered(db, jobKey, filter).selectAll().execute()).map(toItem);
}

/** Items whose review is not for the reviewer `unfit` are left out. Null leaves none out. */
type Search = [after: number, by: Encoded<string>, unfit: Encoded<string> | null, now: number];

function firstFree(items: Items, db: Db, job: string, ...[after, by, unfit, now]: Search) {
  return items
    .selectAll()
    .where('seq', '>', after)
    .where('seq', 'not in', claimedByOthers(db, job, by, now))
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('reviews')
            .select('number')
            .whereRef('reviews.job', '=', 'items.job')
            .whereRef('reviews.seq', '=', 'items.seq')
            .whereRef('number', '=', 'items.review')
            .where('not_for', '=', unfit),
        ),
      ),
    )
    .orderBy('seq')
    .limit(1);
}

const firstFreeInJob = prepared((db, job: string, ...search: Search) =>
  firstFree(waiting(db, job), db, job, ...search),
);
const firstFreeInGroup = prepared((db, job: string, group: Encoded<Group>, ...search: Search) =>
  firstFree(inGroup(db, job, group), db, job, ...search),
);

/** The first waiting item that nobody but `by` has claimed. With `fitOnly`, not one that `by` should leave to others. */
export async function firstFreeItem(
  db: Db,
  jobKey: string,
  by: string,
  { group, after = 0, fitOnly }: Pick<WaitingFilter, 'group' | 'after'> & { fitOnly?: boolean } = {},
): Promise<Item | undefined> {
  const search: Search = [after, encode(by), fitOnly ? encode(by) : null, Date.now()];
  const [row] = await (group
    ? firstFreeInGroup(db, jobKey, keyOf(group), ...search)
    : firstFreeInJob(db, jobKey, ...search));
  return row && toItem(row);
}

/** As `waitingItems`, with only what a group's decision needs. */
export async function waitingRevisions(
  db: Db,
  jobKey: string,
  filter: WaitingFilter,
): Promise<(Pick<Item, 'seq' | 'revision'> & { review: Pick<Review, 'reason'> | null })[]> {
  const rows = await filtered(db, jobKey, filter).select(['seq', 'revision', 'review_reason as reason']).execute();
  return rows.map(({ seq, revision, reason }) => ({ seq, revision, review: reason && { reason } }));
}

/** Those whose deadlines come first, apart from items whose own workflows watch theirs. */
export async function longestWaiting(db: Db, jobKey: string, limit: number): Promise<Item[]> {
  const query = inGroups(db, jobKey)
    .selectAll()
    .where('has_workflow', '=', 0)
    .where('review_reason', '!=', 'certificate');
  return (await query.orderBy('updated_at').limit(limit).execute()).map(toItem);
}

/** When an item's wait for review ends, in milliseconds since 1970. A certificate's items wait for as long as it takes. */
export function deadlineOf({ spec }: Job, item: Item): number | null {
  const { deadlineMs } = spec.review;
  return item.status === 'in_review' && !isForCertificate(item) && deadlineMs !== null
    ? item.updatedAt + deadlineMs
    : null;
}

export function hasWaiting(db: Db, jobKey: string): Promise<boolean> {
  return exists(waiting(db, jobKey));
}

export async function countWaiting(db: Db, jobKey: string): Promise<number> {
  return (await countByStatus(db, jobKey)).in_review;
}

/** Largest first. `latest` is when an item last joined the group. */
export async function waitingGroups(db: Db, jobKey: string): Promise<(Group & { count: number; latest: number })[]> {
  const rows = await db
    .selectFrom('tallies')
    .select(({ fn }) => ['review_group', fn.sum<number>('items').as('count'), fn.max('latest').as('latest')])
    .where((eb) => eb.and({ job: jobKey, status: 'in_review' }))
    .where('items', '>', 0)
    .groupBy('review_group')
    .orderBy('count', 'desc')
    .orderBy('review_group')
    .execute();
  return rows.map(({ review_group, count, latest }) => ({ ...(decode(review_group) as Group), count, latest }));
}

function filtered(db: Db, jobKey: string, { group, after, until, limit }: WaitingFilter): Items {
  let query = group ? inGroup(db, jobKey, keyOf(group)) : waiting(db, jobKey);
  if (after !== undefined) query = query.where('seq', '>', after);
  if (until !== undefined) query = query.where('updated_at', '<=', until);
  return (limit === undefined ? query : query.limit(limit)).orderBy('seq');
}

function keyOf({ rule, field }: Group): Encoded<Group> {
  return encode({ rule, field });
}

function inGroup(db: Db, jobKey: string, group: Encoded<Group>): Items {
  return inGroups(db, jobKey).where('review_group', '=', group);
}

/** The same items as `waiting`, by the condition that the review indexes have. */
function inGroups(db: Db, jobKey: string): Items {
  return db.selectFrom('items').where('job', '=', jobKey).where('review_group', 'is not', null);
}

function waiting(db: Db, jobKey: string): Items {
  return db.selectFrom('items').where('job', '=', jobKey).where('status', '=', 'in_review');
}
