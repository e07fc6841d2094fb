// What people have been asked about items. Only a transition opens or closes a review.

import type { Selectable } from 'kysely';
import type { Labelled } from '../../core/certify/survey.js';
import { sumBy } from '../../core/lists.js';
import type { Review, ReviewOutcome } from '../../core/review.js';
import type { Issue } from '../../core/verdict.js';
import { prepared } from '../database/prepared.js';
import { decode, encode } from '../encoding.js';
import type { Db, ItemKey, Tables } from '../tables.js';

/** The columns are described in `tables.ts`. */
export interface StoredReview extends Review {
  number: number;
  round: number;
  issues: readonly Issue[];
  passedAt: number | null;
  outcome: ReviewOutcome | null;
}

/** An audit counts as right only if the answer was approved as it was. */
export type AuditState = 'waiting' | 'right' | 'wrong';

const reviewRows = prepared((db, job: string, seqs: readonly number[]) =>
  db.selectFrom('reviews').selectAll().where('job', '=', job).where('seq', 'in', seqs).orderBy('number'),
);

/** Each item's reviews, oldest first. */
export async function reviewsByItem(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<number, StoredReview[]>> {
  const byItem = new Map(seqs.map((seq): [number, StoredReview[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  for (const row of await reviewRows(db, job, seqs)) byItem.get(row.seq)?.push(toReview(row));
  return byItem;
}

export async function reviewsOf(db: Db, { job, seq }: ItemKey): Promise<StoredReview[]> {
  return (await reviewsByItem(db, job, [seq])).get(seq) ?? [];
}

/** One that the item has had before is opened again, with the issues that the item has now. */
export async function openReviews(
  db: Db,
  reviews: readonly (ItemKey &
    Pick<StoredReview, 'number' | 'reason' | 'round' | 'issues' | 'passedAt'> &
    Partial<Review & { notFor: string | null }>)[],
): Promise<void> {
  if (reviews.length === 0) return;
  const rows = reviews.map(({ job, seq, number, reason, round, issues, passedAt, ...asked }) => ({
    ...{ job, seq, number, reason, round, issues: encode(issues), passed_at: passedAt },
    paths: encode(asked.paths ?? null),
    blind: encode(asked.blind ?? []),
    candidates: encode(asked.candidates ?? []),
    not_for: asked.notFor ? encode(asked.notFor) : null,
    opened_at: Date.now(),
  }));
  await db
    .insertInto('reviews')
    .values(rows)
    .onConflict((same) =>
      same.columns(['job', 'seq', 'number']).doUpdateSet(({ ref }) => ({
        issues: ref('excluded.issues'),
        passed_at: ref('excluded.passed_at'),
        outcome: null,
        closed_at: null,
      })),
    )
    .execute();
}

const close = prepared((db, job: string, seqs: readonly number[], outcome: ReviewOutcome, now: number) =>
  db
    .updateTable('reviews')
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .where('outcome', 'is', null)
    .set({ outcome, closed_at: now }),
);

/** Ends the open review of each of these items. */
export async function closeReviews(
  db: Db,
  job: string,
  seqs: readonly number[],
  outcome: ReviewOutcome,
): Promise<void> {
  await close(db, job, seqs, outcome, Date.now());
}

/** The items that a certificate held at that time, and has since given back. */
export async function heldAt(db: Db, job: string, time: number): Promise<Set<number>> {
  const rows = await db
    .selectFrom('reviews')
    .select('seq')
    .where((eb) => eb.and({ job, reason: 'certificate' as const }))
    .where('opened_at', '<=', time)
    .where('closed_at', '>=', time)
    .execute();
  return new Set(rows.map(({ seq }) => seq));
}

/** For an item that starts over: what was found about its earlier answer no longer counts. */
export async function withdrawAudit(db: Db, { job, seq }: ItemKey): Promise<void> {
  const audit = db.updateTable('reviews').where((eb) => eb.and({ job, seq, reason: 'audit' as const }));
  await audit.set({ outcome: 'withdrawn' }).execute();
}

/** Null unless one of an item's reviews is an audit that counts. */
export function auditAmong(reviews: readonly Pick<StoredReview, 'reason' | 'outcome'>[]): AuditState | null {
  const audit = reviews.find(({ reason, outcome }) => reason === 'audit' && outcome !== 'withdrawn');
  if (!audit) return null;
  return audit.outcome === null ? 'waiting' : audit.outcome === 'confirmed' ? 'right' : 'wrong';
}

export async function countAudits(db: Db, job: string): Promise<Record<AuditState, number>> {
  const rows = await auditsOf(db, job)
    .select((eb) => ['reason', 'outcome', eb.fn.countAll<number>().as('count')])
    .groupBy(['reason', 'outcome'])
    .execute();
  const counted = (state: AuditState): number => sumBy(rows, (row) => (auditAmong([row]) === state ? row.count : 0));
  return { waiting: counted('waiting'), right: counted('right'), wrong: counted('wrong') };
}

/** The answers that were drawn for audit, as far as they have been checked. */
export async function auditedAnswers(db: Db, job: string): Promise<Labelled[]> {
  const rows = await auditsOf(db, job)
    .innerJoin('items', (join) => join.onRef('items.job', '=', 'reviews.job').onRef('items.seq', '=', 'reviews.seq'))
    .select(['confidence', 'outcome'])
    .where('outcome', '!=', 'withdrawn')
    .execute();
  return rows.map(({ confidence, outcome }) => ({ confidence, wrong: outcome !== 'confirmed' }));
}

function auditsOf(db: Db, job: string) {
  return db.selectFrom('reviews').where('reviews.job', '=', job).where('reason', '=', 'audit');
}

function toReview({ number, reason, round, outcome, ...row }: Selectable<Tables['reviews']>): StoredReview {
  const asked = { paths: decode(row.paths), blind: decode(row.blind), candidates: decode(row.candidates) };
  return { number, reason, ...asked, round, issues: decode(row.issues), passedAt: row.passed_at, outcome };
}
