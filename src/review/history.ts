import { changesBetween, type ValueChange } from '../core/changes.js';
import type { Cause, DecisionRecord } from '../core/decision.js';
import { statesConfidence } from '../core/fields.js';
import type { ResultRow } from '../core/item.js';
import type { Json } from '../core/json.js';
import { acceptedValue, type Judgement } from '../core/reply.js';
import type { Spec } from '../core/settings.js';
import { clip } from '../core/text.js';
import type { Issue } from '../core/verdict.js';
import { bestAnswer, type StoredAttempt } from '../ledger/calls/attempts.js';
import type { Item } from '../ledger/items/items.js';
import type { Job } from '../ledger/jobs/jobs.js';

// What an item's attempts and decisions say about it.

const ACTION_WORDS = {
  approve: 'approved it',
  reject: 'rejected it',
  retry: 'sent it back to the model',
  undo: 'reopened it',
  reopen: 'opened it for correction',
};

export function describeAction({ by, unproved, action }: Pick<DecisionRecord, 'by' | 'unproved' | 'action'>): string {
  return `${by} ${ACTION_WORDS[action]}${unproved ? ' (the name is unproved)' : ''}`;
}

/** Names the very item. A job that is purged and run again has the same ids and revisions, but other keys. */
export function keyOf({ job, seq }: Item): string {
  return `${job}-${seq}`;
}

/** The model's answer that a reviewer is shown: the best of the latest round, unless only an earlier one fits the schema. */
export function modelAnswer(
  item: Pick<Item, 'firstRound'>,
  attempts: readonly StoredAttempt[],
): (Judgement & { answer: Json }) | undefined {
  const current = attempts.filter(({ round }) => round >= item.firstRound);
  const fitting = current.findLast(
    ({ judgement }) => judgement?.answer !== undefined && judgement.issues.every(({ rule }) => rule !== 'schema'),
  );
  return bestAnswer(fitting ? current.filter(({ round }) => round === fitting.round) : current);
}

/** An outcome crosses Temporal, and a validator's message may quote a whole document. */
export function bounded(issues: readonly Issue[]): Issue[] {
  return issues.slice(0, 50).map((issue) => ({ ...issue, message: clip(issue.message, 1000) }));
}

/** What a reviewer changed in `answer` by approving `typed`, which the schema made into `value`. */
export function correctionsOf(
  answer: Judgement | undefined,
  typed: Json,
  value: Json,
  { confidenceField }: Spec,
): ValueChange[] {
  const edits = (from: Json | undefined, to: Json): ValueChange[] =>
    changesBetween(from, to).filter(({ path }) => !statesConfidence(path, confidenceField));
  return answer && edits(acceptedValue(answer), value).length === 0 ? [] : edits(answer?.answer, typed);
}

type ReviewFacts = Pick<ResultRow, 'reason' | 'corrected' | 'original'>;

export const NOT_REVIEWED: ReviewFacts = { reason: null, corrected: false, original: null };

/** What a result says of the decision that stands. Only an approved item needs its `attempts`. */
export function reviewFactsOf(
  { spec }: Job,
  item: Pick<Item, 'status' | 'value' | 'issues' | 'decidedBy' | 'firstRound'>,
  attempts: readonly StoredAttempt[],
  decisions: readonly DecisionRecord[],
): ReviewFacts {
  const decision = item.decidedBy === null ? undefined : decisions.findLast(({ applied }) => applied);
  // A certificate's check may follow the approval whose reason overrides a rule.
  const reasoned =
    item.issues.length > 0 &&
    item.status === 'approved' &&
    decisions.findLast(({ applied, reason }) => applied && reason);
  const reason = (decision?.reason ?? (reasoned ? reasoned.reason : null)) || null;
  if (item.status !== 'approved') return { ...NOT_REVIEWED, reason };
  const answer = modelAnswer(item, attempts);
  const corrected =
    correctionsOf(answer, decision?.value === undefined ? item.value : decision.value, item.value, spec).length > 0;
  return { reason, corrected, original: corrected ? (answer?.answer ?? null) : null };
}

/** What a reviewer starts from: a value that was approved and taken back, if only decisions have followed it. */
export function draftOf(
  item: Item,
  attempts: readonly StoredAttempt[],
  decisions: readonly DecisionRecord[],
): { value: Json; issues: readonly Issue[] } | null {
  const applied = decisions.filter((decision) => decision.applied);
  const latest = applied.filter(({ revision }, at) => revision === item.revision - (applied.length - at));
  const approval = latest.slice(0, -1).findLast(({ value }) => value !== undefined);
  if (approval) return { value: approval.value as Json, issues: approval.overrode ?? [] };
  const answer = modelAnswer(item, attempts);
  return answer ? { value: answer.answer, issues: answer.issues } : null;
}

/** Null for an item that has not changed since it was added. */
export function causeOf(item: Item, decisions: readonly DecisionRecord[]): Cause | null {
  const cause = (kind: Cause['kind'], message: string): Cause => ({
    kind,
    at: new Date(item.updatedAt).toISOString(),
    message,
  });
  const last = decisions.findLast(({ applied }) => applied);
  if (last?.revision === item.revision - 1)
    return cause(
      last.action === 'undo' || last.action === 'reopen' ? last.action : 'decision',
      `${describeAction(last)}.`,
    );

  switch (item.operation?.split('/')[0]) {
    case 'settle':
      return cause('round', `The model was asked${item.round > 1 ? ' again' : ''}, and ${outcomeOfRound(item)}.`);
    case 'deadline':
      return cause(
        'deadline',
        `Nobody decided before the deadline${item.status === 'defaulted' ? ", so it took the task's default" : ''}.`,
      );
    case 'recheck':
      return cause('recheck', "Its replies were judged again by the task's new rules.");
    case 'retry':
      return cause('retry', 'A retry of the job sent it back to the model.');
    case 'input':
      return cause('input', "Its row or its pilot's prompt changed, so it is asked about afresh.");
    case 'compare':
      return cause('compare', 'Another job gave another answer.');
    case 'cancel':
    case 'cancelled':
      return cause('cancel', 'It was cancelled.');
    default:
      return null;
  }
}

function outcomeOfRound({ status, review }: Item): string {
  if (status === 'accepted' || review?.reason === 'audit') return 'its answer passed';
  if (status === 'in_review') return 'its answer needs a person';
  return status === 'defaulted' ? "no answer passed, so it took the task's default" : 'no answer passed';
}
