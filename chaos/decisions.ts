import type { DecisionOutcome, DecisionRecord } from '../src/core/decision.js';
import type { ItemDetail } from '../src/core/views.js';

/** A decision as a reviewer sent it, with every answer that came back. */
export interface Sent extends Pick<DecisionRecord, 'action' | 'by' | 'revision' | 'decisionId' | 'value' | 'reason'> {
  id: string;
  hint?: string;
  answers: Pick<DecisionOutcome, 'applied' | 'repeated'>[];
}

/** Holds an item's record against what reviewers sent to it, and what they were told. */
export function* agreesWithReviewers(
  { id, decisions }: Pick<ItemDetail, 'id' | 'decisions'>,
  sent: Sent[],
): Generator<string> {
  const applied = decisions.filter((decision) => decision.applied);
  for (const { decisionId, action, revision } of applied)
    if (!sent.some((each) => each.decisionId === decisionId && each.action === action && each.revision === revision))
      yield `Item ${id}: no reviewer sent ${decisionId} as "${action}" of revision ${revision}.`;
  if (new Set(applied.map(({ revision }) => revision)).size < applied.length)
    yield `Item ${id}: two decisions were applied to one revision.`;

  for (const { decisionId, answers } of sent) {
    const times = applied.filter((decision) => decision.decisionId === decisionId).length;
    if (times > 1 || answers.filter((answer) => answer.applied && !answer.repeated).length > 1)
      yield `Item ${id}: ${decisionId} was applied more than once.`;
    if (answers.some((answer) => answer.applied !== times > 0))
      yield `Item ${id}: the reviewer was told that ${decisionId} was ${times > 0 ? 'refused' : 'applied'}, and it was not.`;
  }
}
