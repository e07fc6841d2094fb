import type { Ending } from '../../core/policy.js';
import { acceptedValue, type Judgement } from '../../core/reply.js';
import { lastingFlags } from '../../core/review.js';
import { versionOfResult } from '../../core/version.js';
import type { StoredAttempt } from '../calls/attempts.js';
import type { Job } from '../jobs/jobs.js';
import type { Item } from './items.js';
import type { Change, Rated } from './transitions.js';

/** The change that ends an item's round on `last`, which is one of its `attempts` and has been judged. */
export function endOfRound(
  job: Job,
  item: Item,
  ending: Ending,
  last: StoredAttempt,
  attempts: readonly StoredAttempt[],
): Change {
  const judgement = last.judgement as Judgement;
  const change: Change = {
    status: ending,
    issues: judgement.issues,
    flags: ending === 'accepted' ? judgement.flags : lastingFlags(judgement.flags, judgement.issues),
    taskVersion: versionOfResult(last.askedBy, last.taskVersion ?? job.taskVersion),
    ...ratedBy(judgement),
  };
  if (ending === 'defaulted') return { ...change, value: job.spec.defaultValue };
  if (ending === 'in_review')
    return { ...change, review: { reason: judgement.kind === 'review' ? 'requested' : 'exhausted' } };
  if (ending !== 'accepted') return change;
  return { value: acceptedValue(judgement), passedAt: passedAt(item, last, attempts), ...change };
}

export function ratedBy({ rating }: Judgement): Rated {
  return { confidence: rating?.confidence ?? null, fieldConfidence: rating?.fieldConfidence ?? null };
}

/** The replies since the item last started over. Every figure about attempts numbers these, from 1. */
export function repliesOf({ firstRound }: Item, attempts: readonly StoredAttempt[]): StoredAttempt[] {
  return attempts.filter(({ round, counted }) => counted && round >= firstRound);
}

/** The number of one of the item's replies. */
export function passedAt(item: Item, { key }: StoredAttempt, attempts: readonly StoredAttempt[]): number {
  return repliesOf(item, attempts).findIndex((reply) => reply.key === key) + 1;
}
