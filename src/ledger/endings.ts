import type { Ending } from '../core/policy.js';
import { acceptedValue, type Judgement } from '../core/reply.js';
import type { Issue } from '../core/verdict.js';
import type { StoredAttempt } from './attempts.js';
import type { Change } from './items.js';
import type { Job } from './jobs.js';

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

/** Has an item wait for a certificate's check, in place of what `change` would make of it. */
export function heldForCheck({ issues = [], flags = [], hint, confidence, passedAt }: Change): Change {
  const known = [...issues, ...flags].filter(({ message }) => message !== CERTIFICATE_ISSUE.message);
  const held = { status: 'in_review', certifying: true, keepsCertificate: true } as const;
  return { ...held, issues: [CERTIFICATE_ISSUE, ...known], hint, confidence, passedAt };
}

/** The change that ends an item's round on `last`, which is one of its `attempts` and has been judged. */
export function endOfRound(job: Job, ending: Ending, last: StoredAttempt, attempts: readonly StoredAttempt[]): Change {
  const judgement = last.judgement as Judgement;
  const change: Change = { status: ending, issues: judgement.issues, taskVersion: last.taskVersion ?? job.taskVersion };
  if (ending === 'defaulted') return { ...change, value: job.spec.defaultValue };
  if (ending !== 'accepted') return change;
  return { ...change, value: acceptedValue(judgement), flags: judgement.flags, passedAt: passedAt(last, attempts) };
}

/** Which of an item's replies this is, from 1 over all rounds. */
export function passedAt({ round, number }: StoredAttempt, attempts: readonly StoredAttempt[]): number {
  const upTo = attempts.findIndex((each) => each.round === round && each.number === number);
  return attempts.slice(0, upTo + 1).filter(({ counted }) => counted).length;
}
