import type { Decision } from '../core/decision.js';
import type { Ending } from '../core/policy.js';
import { acceptedValue, type Judgement } from '../core/reply.js';
import type { Issue } from '../core/verdict.js';
import { itemWorkflowId } from '../protocol/ids.js';
import type { StoredAttempt } from './attempts.js';
import type { Change, Item } from './items.js';
import type { Job } from './jobs.js';

export const AUDIT_ISSUE: Issue = {
  rule: 'audit',
  path: [],
  message: 'This answer passed its checks, and was drawn at random for audit.',
};

/** The change that ends an item's round on `last`, which is one of its `attempts` and has been judged. */
export function endOfRound(job: Job, ending: Ending, last: StoredAttempt, attempts: readonly StoredAttempt[]): Change {
  const judgement = last.judgement as Judgement;
  const change: Change = { status: ending, issues: judgement.issues, taskVersion: last.taskVersion ?? job.taskVersion };
  if (ending === 'defaulted') return { ...change, value: job.spec.defaultValue };
  if (ending !== 'accepted') return change;
  return { ...change, value: acceptedValue(judgement), flags: judgement.flags, passedAt: passedAt(last, attempts) };
}

/** The change that rejecting or retrying makes. A session's turn goes on in the same round, and reads the decision there. */
export function declined(job: Job, item: Item, { action, by, hint }: Decision): Change {
  if (job.spec.policy.session) return { status: 'pending' };
  const audit = item.audit === 'waiting' ? 'wrong' : undefined;
  return action === 'reject'
    ? { status: 'rejected', issues: item.issues, decidedBy: by, audit }
    : { status: 'pending', round: item.round + 1, hint: hint ?? null, audit };
}

/** Which of an item's replies this is, from 1 over all rounds. */
export function passedAt({ round, number }: StoredAttempt, attempts: readonly StoredAttempt[]): number {
  const upTo = attempts.findIndex((each) => each.round === round && each.number === number);
  return attempts.slice(0, upTo + 1).filter(({ counted }) => counted).length;
}

/**
 * The part of a change that brings the item's own workflow into it: the one that it has open, or else a new one.
 * The workflow is owed word of the change until it has acted on it.
 */
export function viaOwnWorkflow(job: Job, item: Item): Pick<Change, 'workflowId' | 'owed'> {
  return { workflowId: hasOwnWorkflow(item) ? item.workflowId : itemWorkflowId(job, item.seq), owed: 'asleep' };
}

export function hasOwnWorkflow({ status, workflowId, owed }: Item): boolean {
  return workflowId !== null && (owed || status === 'in_review' || status === 'pending');
}

/** The change that makes an item pending again: in its own workflow if it has one open, or else for a lane. */
export function reopened(job: Job, item: Item): Change {
  return { status: 'pending', ...(hasOwnWorkflow(item) ? viaOwnWorkflow(job, item) : { workflowId: null }) };
}
