import type { Decision, DecisionRecord, Refusal } from '../../core/decision.js';
import { attemptsOf } from '../../ledger/attempts.js';
import { AUDIT_ISSUE, CERTIFICATE_ISSUE, endOfRound, isDisputed, passedAt, repliesOf } from '../../ledger/endings.js';
import type { Item } from '../../ledger/items.js';
import type { Job } from '../../ledger/jobs.js';
import type { Db } from '../../ledger/tables.js';
import type { Change } from '../../ledger/transitions.js';

/** What a decision does to its item, or why it may not. All but `change` goes into the decision's record. */
export type Effect =
  ({ change: Change } & Pick<DecisionRecord, 'value' | 'overrode' | 'changes'>) | { refusal: Refusal };

/** Rejects or retries. A session's turn goes on in the same round, and reads the decision there. */
export function rejectOrRetry(
  job: Job,
  item: Item,
  { action, by, hint, inGroup }: Decision & { inGroup?: boolean },
): Effect {
  if (inGroup && item.claim && item.claim.by !== by)
    return { refusal: { code: 'claimed', message: `${item.claim.by} had it open, so its group went without it.` } };
  if (job.spec.policy.session) return { change: { status: 'pending' } };
  const audit = item.audit === 'waiting' ? 'wrong' : undefined;
  if (action === 'reject') return { change: { status: 'rejected', issues: item.issues, decidedBy: by, audit } };
  return { change: { status: 'pending', retrying: true, round: item.round + 1, hint: hint ?? null, audit } };
}

/** Takes back the decision that made the item's present revision, so that it waits as it did before. */
export async function takeBack(db: Db, item: Item, earlier: readonly DecisionRecord[]): Promise<Effect> {
  const last = earlier.findLast(({ applied }) => applied);
  if (last?.revision !== item.revision - 1 || last.action === 'undo') {
    const message = `Item "${item.id}" is ${item.status}, and not by a reviewer's decision, so there is nothing to take back.`;
    return { refusal: { code: 'stale', message } };
  }
  const attempts = await attemptsOf(db, item);
  const judged = attempts.findLast(
    ({ judgement, round }) => judgement && (last.action !== 'retry' || round < item.round),
  );
  const passed = judged?.judgement?.kind === 'pass';
  const wasAudit = passed && item.audit !== null && !last.disputed;
  const issues = last.disputed ?? (passed ? [wasAudit ? AUDIT_ISSUE : CERTIFICATE_ISSUE] : judged?.judgement?.issues);
  const change: Change = { status: 'in_review', issues, audit: wasAudit ? 'waiting' : undefined, hint: null };
  return { change: { ...change, passedAt: passed ? passedAt(item, judged, attempts) : null } };
}

/** An audit or a disagreement that nobody decided leaves the answer as it was: it had passed its checks. */
export async function atDeadline(db: Db, job: Job, item: Item): Promise<Effect> {
  const attempts = item.audit === 'waiting' || isDisputed(item) ? await attemptsOf(db, item) : [];
  const passed = repliesOf(item, attempts).findLast(({ judgement }) => judgement?.kind === 'pass');
  if (passed) return { change: { ...endOfRound(job, item, 'accepted', passed, attempts), audit: null } };

  const issues = [
    ...item.issues,
    { rule: 'review_deadline', path: [], message: 'Nobody decided before the deadline.' },
  ];
  const { onDeadline } = job.spec.review;
  if (onDeadline === 'fail') return { change: { status: 'failed', issues } };
  return { change: { status: 'defaulted', value: onDeadline.default, issues } };
}
