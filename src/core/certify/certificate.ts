import { count } from '../text.js';
import type { Target } from './plan.js';

export type CertificateState = 'open' | 'certified' | 'void';

/** The statement that at most a share of a job's values is wrong, and how far it has got. */
export interface Certificate extends Target {
  state: CertificateState;
  /** How many items have been checked for it, and how many of those were wrong: corrected, or else rejected. */
  reviewed: number;
  corrected: number;
  rejected: number;
  /** The values that had been approved when it was opened. They count as right, and are not checked again. */
  approvedBefore: number;
  /** How many of its items wait to be checked now. More may follow them. */
  waiting: number;
  /** An estimate of all the reviews still to come, those waiting included. 0 unless it is open. */
  reviewsLeft: number;
  /** The values that it covers, and the rows beside them that have none. */
  values: number;
  withoutValue: number;
  /** The model that does the checking, or null if people do. */
  byModel: string | null;
  /** The job is too small for a sample to save any review at this target, so nearly all of it is checked. */
  tooSmall: boolean;
  /** What made it void. */
  voidedBy: string | null;
  /** All of the above, in plain words. */
  statement: string;
}

/** The start of a reviewer's name that marks a model. */
export const MODEL_REVIEWER = 'model:';

export function isModelReviewer(name: string | null): boolean {
  return name?.startsWith(MODEL_REVIEWER) ?? false;
}

export function statementOf(certificate: Omit<Certificate, 'statement'>): string {
  const { state, reviewed, corrected, rejected, waiting, values, withoutValue, byModel } = certificate;
  const { tooSmall, approvedBefore } = certificate;
  const [bound, certainty] = [certificate.maxError, certificate.certainty].map(exactPercent);
  const checked = `${count(reviewed, 'item')} checked, ${corrected} corrected${rejected > 0 ? ` and ${rejected} rejected` : ''}`;
  if (state === 'void')
    return `The certificate for at most ${bound} wrong is void, because ${certificate.voidedBy}. Certify the job again.`;
  if (state === 'open')
    return [
      `Not certified yet for at most ${bound} wrong, with ${certainty} certainty.`,
      reviewed > 0 ? `${checked}; ${waiting} waiting.` : `${count(waiting, 'item')} waiting to be checked.`,
      describeReviewsLeft(certificate),
      ...(tooSmall ? ['The job is too small for a sample to save any review at this target.'] : []),
    ].join(' ');
  return [
    `Certified: at most ${bound} of the ${count(values, 'value')} ${values === 1 ? 'is' : 'are'} wrong, with ${certainty} certainty.`,
    `${checked}.`,
    approvedBefore > 0 && `${count(approvedBefore, 'value')} had been approved before.`,
    withoutValue > 0 && `It does not cover the ${count(withoutValue, 'row')} with no value.`,
    byModel === null
      ? 'It assumes that the reviewers are right.'
      : `It holds relative to ${byModel}, which did the checking: it assumes that this model is right.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Before the first review, all that is known is the size of the sample. */
export function describeReviewsLeft({ reviewed, tooSmall, reviewsLeft }: Omit<Certificate, 'statement'>): string {
  return `${reviewed > 0 || tooSmall ? 'About' : 'At least'} ${count(reviewsLeft, 'review')} left in all.`;
}

/** A bound is never rounded. */
export function exactPercent(share: number): string {
  return `${Number((share * 100).toPrecision(12))}%`;
}
