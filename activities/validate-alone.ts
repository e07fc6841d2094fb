import { attemptsOf } from '../src/ledger/calls/attempts.js';
import type { Answer, AttemptRef, Scope, VerdictSummary } from '../src/protocol/activities.js';
import { endRounds } from './settle.js';
import type { Activity } from './support/activity.js';
import { syncItem } from './sync-item.js';
import { validate } from './validate.js';

/**
 * `validate` for an item's own workflow, which shares its trips through Temporal with no other item. So a reply that
 * passes also ends its round, and its verdict brings the item's state.
 */
export async function validateAlone(
  activity: Activity,
  scope: Scope,
  attempts: AttemptRef[],
): Promise<Answer<VerdictSummary>[]> {
  const { runtime, context } = activity;
  const [[attempt], [verdict = null]] = [attempts as [AttemptRef], await validate(activity, scope, attempts)];
  const job = await runtime.job(scope);
  // A pass may be drawn for audit, and a workflow must know that its round is over before it is sent a decision.
  if (!job || job.spec.review.audit > 0) return [verdict];

  const address = { job: job.key, seq: attempt.seq };
  // An earlier run of this activity may have ended the round, and then died.
  const passedBefore = async (): Promise<boolean> =>
    (await attemptsOf(runtime.ledger.read, address)).some(
      ({ round, number, judgement }) =>
        round === attempt.round && number === attempt.attempt && judgement?.kind === 'pass',
    );
  if (verdict === 'stopped' ? !(await passedBefore()) : verdict?.kind !== 'pass') return [verdict];

  const workflowId = context.info.workflowExecution?.workflowId;
  if (verdict !== 'stopped') await endRounds(runtime, job, [{ ...attempt, ending: 'accepted' }], { workflowId });
  const state = await syncItem(activity, address);
  return [state && state.revision !== attempt.revision ? { kind: 'pass', issues: [], state } : verdict];
}
