import type { Ending } from '../core/policy.js';
import { acceptedValue, type Judgement } from '../core/reply.js';
import type { Issue } from '../core/verdict.js';
import type { StoredAttempt } from './attempts.js';
import type { Item } from './items.js';
import type { Job } from './jobs.js';
import type { Change, Rated } from './transitions.js';

export const AUDIT_ISSUE: Issue = {
  rule: 'audit',
  path: [],
  message: 'This answer passed its checks, and was drawn at random for audit.',
};

export const CERTIFICATE_ISSUE: Issue = {
  rule: 'certificate',
  path: [],
  message: "The job's certificate needs this answer checked against its source.",
};

/** Whether the item passed its checks, and waits only because another job gave another answer. */
export function isDisputed({ status, issues }: Item): boolean {
  return status === 'in_review' && issues[0]?.rule === 'disagreement';
}

/** Has an item wait for a certificate's check, in place of what `change` would make of it. */
export function heldForCheck({ issues = [], flags = [], hint, confidence, fieldConfidence, passedAt }: Change): Change {
  const known = [...issues, ...flags].filter(({ message }) => message !== CERTIFICATE_ISSUE.message);
  const held = { status: 'in_review', certifying: true, keepsCertificate: true } as const;
  return { ...held, issues: [CERTIFICATE_ISSUE, ...known], hint, confidence, fieldConfidence, passedAt };
}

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
    taskVersion: last.taskVersion ?? job.taskVersion,
    ...ratedBy(judgement),
  };
  if (ending === 'defaulted') return { ...change, value: job.spec.defaultValue };
  if (ending !== 'accepted') return change;
  return {
    value: acceptedValue(judgement),
    flags: judgement.flags,
    passedAt: passedAt(item, last, attempts),
    ...change,
  };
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
