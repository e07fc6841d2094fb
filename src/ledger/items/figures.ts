import { sql } from 'kysely';
import type { Job } from '../jobs/jobs.js';
import { countAudits } from '../reviews/reviews.js';
import type { Db } from '../tables.js';
import { type Item, toItem } from './items.js';
import { sumOf, talliesOf } from './tallies.js';

export interface Figures {
  /** How many items passed at their first attempt, their second, and so on. */
  passedAtAttempt: number[];
  flagged: number;
  audit: { waiting: number; right: number; wrong: number };
}

/** Enough items to tell a pace by. */
const MAX_LATELY = 5000;

/** What an overview shows beyond the counts by status. */
export async function figuresOf(db: Db, job: string): Promise<Figures> {
  const tallies = await talliesOf(db, job);
  const length = Math.max(0, ...tallies.map((tally) => tally.passed_at));
  return {
    passedAtAttempt: Array.from({ length }, (_, at) => sumOf(tallies, (tally) => tally.passed_at === at + 1)),
    flagged: sumOf(tallies, ({ flagged, status }) => flagged === 1 && (status === 'accepted' || status === 'approved')),
    audit: await countAudits(db, job),
  };
}

/** How many items a second have left `pending` since the given time. Undefined if too few have to tell. */
export async function settlingRate(db: Db, job: string, after: number): Promise<number | undefined> {
  const latest = db
    .selectFrom('items')
    .select('updated_at')
    .where('job', '=', job)
    // SQLite uses a partial index only if a query repeats its condition literally.
    .where(sql<boolean>`status <> 'pending'`)
    .where('updated_at', '>', after)
    .orderBy('updated_at', 'desc')
    .limit(MAX_LATELY);
  const { count, since } = await db
    .selectFrom(latest.as('latest'))
    .select(({ fn }) => [fn.countAll<number>().as('count'), fn.min<number>('updated_at').as('since')])
    .executeTakeFirstOrThrow();
  return count > 1 ? (1000 * count) / Math.max(1, Date.now() - since) : undefined;
}

/** The `size` items that began this round last before the given one, with it; or the first `size`, near the start. */
export async function itemsAround(
  db: Db,
  job: Job,
  { seq, round }: Pick<Item, 'seq' | 'round'>,
  size: number,
): Promise<Item[]> {
  let items = db.selectFrom('items').selectAll().where('job', '=', job.key).where('round', '=', round).limit(size);
  if (job.sampleRank !== null) items = items.where('rank', '<=', job.sampleRank);
  const before = await items.where('seq', '<=', seq).orderBy('seq', 'desc').execute();
  return (before.length === size ? before : await items.orderBy('seq').execute()).map(toItem);
}
