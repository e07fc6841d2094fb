import { type Item, toItem } from './items.js';
import type { Job } from './jobs.js';
import type { Db } from './tables.js';

export interface Figures {
  /** How many accepted items passed at their first attempt, their second, and so on. */
  passedAtAttempt: number[];
  flagged: number;
  audit: { waiting: number; right: number; wrong: number };
  /** How many items settled since the given time, and when the first of them did. */
  lately: { count: number; since: number };
}

/** What an overview shows beyond the counts by status. It reads every item of the job once. */
export async function figuresOf(db: Db, job: string, latelySince: number): Promise<Figures> {
  const rows = await db
    .selectFrom('items')
    .select(({ fn }) => [
      'passed_at',
      'audit',
      fn.countAll<number>().as('count'),
      fn.count<number>('flags').as('flagged'),
      fn.countAll<number>().filterWhere('updated_at', '>', latelySince).as('lately'),
      fn.min<number | null>('updated_at').filterWhere('updated_at', '>', latelySince).as('since'),
    ])
    .where('job', '=', job)
    .where((eb) => eb.or([eb('status', '!=', 'pending'), eb('audit', 'is not', null)]))
    .groupBy(['passed_at', 'audit'])
    .execute();

  const figures: Figures = {
    passedAtAttempt: Array(Math.max(0, ...rows.map((row) => row.passed_at ?? 0))).fill(0),
    flagged: 0,
    audit: { waiting: 0, right: 0, wrong: 0 },
    lately: { count: 0, since: Date.now() },
  };
  for (const { passed_at, audit, count, flagged, lately, since } of rows) {
    if (passed_at) figures.passedAtAttempt[passed_at - 1] = (figures.passedAtAttempt[passed_at - 1] ?? 0) + count;
    if (audit) figures.audit[audit] += count;
    figures.flagged += flagged;
    figures.lately = { count: figures.lately.count + lately, since: Math.min(figures.lately.since, since ?? Infinity) };
  }
  return figures;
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
