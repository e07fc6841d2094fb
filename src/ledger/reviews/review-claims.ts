// A claim is advice to other reviewers. It is no part of the item's revision, which alone settles a race.
import { prepared } from '../database/prepared.js';
import { decode, type Encoded, encode } from '../encoding.js';
import type { Db, ItemKey } from '../tables.js';

export interface ReviewClaim {
  by: string;
  until: number;
}

const claimRows = prepared((db, job: string, seqs: readonly number[], now: number) =>
  liveClaims(db, job, now).selectAll().where('seq', 'in', seqs),
);

/** Who has each of these items open, by `seq`. */
export async function claimsByItem(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, ReviewClaim>> {
  if (seqs.length === 0) return new Map();
  const rows = await claimRows(db, job, seqs, Date.now());
  return new Map(rows.map(({ seq, reviewer, ends_at }) => [seq, { by: decode(reviewer), until: ends_at }]));
}

export async function claimOf(db: Db, { job, seq }: ItemKey): Promise<ReviewClaim | undefined> {
  return (await claimsByItem(db, job, [seq])).get(seq);
}

/** A query for the `seq` of each item that anyone but `by` has open. */
export function claimedByOthers(db: Db, job: string, by: Encoded<string>, now: number) {
  return liveClaims(db, job, now).select('seq').where('reviewer', '!=', by);
}

/** Whether anyone but `by` has an item of the job open. */
export async function isAnotherAtWork(db: Db, job: string, by: string): Promise<boolean> {
  return (await claimedByOthers(db, job, encode(by), Date.now()).limit(1).executeTakeFirst()) !== undefined;
}

const saveClaim = prepared((db, job: string, seq: number, review: number, reviewer: Encoded<string>, until: number) =>
  db
    .insertInto('review_claims')
    .values({ job, seq, review, reviewer, ends_at: until })
    .onConflict((same) => same.columns(['job', 'seq', 'review', 'reviewer']).doUpdateSet({ ends_at: until })),
);

export async function claimReview(db: Db, { job, seq }: ItemKey, review: number, claim: ReviewClaim): Promise<void> {
  await saveClaim(db, job, seq, review, encode(claim.by), claim.until);
}

const removal = (db: Db, job: string, seqs: readonly number[]) =>
  db.deleteFrom('review_claims').where('job', '=', job).where('seq', 'in', seqs);
const removeAll = prepared(removal);

/** Ends one person's claims on these items, or everyone's. */
export async function releaseClaims(db: Db, job: string, seqs: readonly number[], by?: string): Promise<void> {
  if (seqs.length === 0) return;
  if (by === undefined) await removeAll(db, job, seqs);
  else await removal(db, job, seqs).where('reviewer', '=', encode(by)).execute();
}

/** Ends all of a person's claims, in every job. */
export async function releaseClaimsOf(db: Db, by: string): Promise<void> {
  await db.deleteFrom('review_claims').where('reviewer', '=', encode(by)).execute();
}

function liveClaims(db: Db, job: string, now: number) {
  return db.selectFrom('review_claims').where('job', '=', job).where('ends_at', '>', now);
}
