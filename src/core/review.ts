import type { Json, Path } from './json.js';
import type { Issue } from './verdict.js';

/**
 * Why people are asked about an item. `exhausted`: its attempts ran out. `requested`: the task asked for a person.
 * `audit`: it passed, and was drawn at random. `certificate`: the job's certificate needs it checked.
 * `disagreement`: it passed, and another job gave another answer. `correction`: it had a result, which someone
 * takes to be wrong.
 */
export type ReviewReason = 'exhausted' | 'requested' | 'audit' | 'certificate' | 'disagreement' | 'correction';

/** What people are asked about an item. It may have several reviews in its life, one at a time. */
export interface Review {
  reason: ReviewReason;
  /** The values that are asked about. Null for the whole answer. */
  paths: Path[] | null;
  /** Those of them that the reviewer is not shown. */
  blind: Path[];
  /** The answers to choose between, if there are any. */
  candidates: Json[];
}

/**
 * How a review ended. `confirmed` and `corrected` are approvals, of the model's answer or of another.
 * `withdrawn`: the question lapsed, as at a deadline or when the row changed.
 */
export type ReviewOutcome = 'confirmed' | 'corrected' | 'rejected' | 'retried' | 'withdrawn';

/** The keys that pick labels on the review page. */
export const LABEL_KEYS = [...'1234567890'];

type Reviewed = { review: Pick<Review, 'reason'> | null };

/** Its reviewer must not learn whether it was drawn at random or for being doubtful. */
export function isForCertificate({ review }: Reviewed): boolean {
  return review?.reason === 'certificate';
}

/** Whether its review counts towards an error rate, so that a person must look at it and not only at its group. */
export function isDrawn({ review }: Reviewed): boolean {
  return review?.reason === 'audit' || review?.reason === 'certificate';
}

/** Whether it waits though its answer passed. */
export function waitsWithPass({ review }: Reviewed): boolean {
  return review?.reason === 'audit' || review?.reason === 'disagreement' || review?.reason === 'correction';
}

/** Whether it says that some of the source was never read. No edit mends that, so an approval needs a reason. */
export function saysUnread({ rule }: { rule: string }): boolean {
  return rule === 'part' || rule === 'scanned_pages' || rule === 'unread_content';
}

/** The flags that an item keeps whatever becomes of its answer: what was never read, unless its issues say that. */
export function lastingFlags(flags: readonly Issue[] | undefined, issues: readonly Issue[]): Issue[] {
  return (flags ?? []).filter((flag) => saysUnread(flag) && !issues.some(({ rule }) => rule === flag.rule));
}
