import { STATUSES } from '../../../src/core/item.js';
import { saysUnreachable } from '../../scenario.js';
import type { Evidence } from '../evidence.js';
import { type Answer, MAX_ATTEMPTS, rightTotal, wrongAnswers } from '../truth.js';

export function* everyRowEndsOnce({ inputIds, items, progress }: Evidence): Generator<string> {
  if (items.map(({ id }) => id).join() !== inputIds.join())
    yield `The ${items.length} results are not the ${inputIds.length} input rows, each once and in order.`;
  for (const status of STATUSES) {
    const found = items.filter((item) => item.status === status).length;
    if (found !== progress.counts[status])
      yield `The job counts ${progress.counts[status]} items as ${status}, and the results have ${found}.`;
  }
}

export function* onlyCheckedValues({ items, calls }: Evidence): Generator<string> {
  const rightReplies = new Map(calls.filter(({ outcome }) => outcome === 'right').map(({ mark, id }) => [mark, id]));
  for (const { id, status, value, decisions } of items) {
    const answer = value as Answer | null;
    const passes = answer?.total === rightTotal(id);
    const decision = decisions.findLast(({ applied }) => applied);
    if (status === 'accepted') {
      if (!passes || rightReplies.get(answer.mark) !== id)
        yield `Item ${id} was accepted with ${JSON.stringify(value)}, which is no right answer of the model's to it.`;
    } else if (status === 'approved') {
      if (!passes && !(decision?.by && decision.reason && decision.overrode?.length))
        yield `Item ${id} was approved with a value that breaks a rule, and no reviewer overrode it with a reason.`;
    } else if (value !== null) yield `Item ${id} is ${status}, and has a value.`;
  }
}

/** The model's wrong answers are settled by the seed, so whatever else happened, each item's course is known. */
export function* troubleSpendsNothing({ seed, items, calls }: Evidence): Generator<string> {
  const replies = new Map(calls.filter(({ mark }) => mark).map((call) => [call.mark, call]));
  for (const { id, status, history, decisions } of items) {
    for (const { round, attempt, mark } of history) {
      const call = replies.get(mark);
      if (call?.id !== id || call.attempt !== attempt)
        yield `Attempt ${attempt} of round ${round} of item ${id} is not a reply that the model gave to it.`;
    }
    if (status === 'pending') continue;
    const wrong = wrongAnswers(seed, id);
    const [due, spent] = [Math.min(wrong + 1, MAX_ATTEMPTS), history.filter(({ round }) => round === 1).length];
    if (spent !== due) yield `Item ${id} spent ${spent} attempts, where the model's answers account for ${due}.`;
    if (status === 'failed' || (wrong < MAX_ATTEMPTS && (status !== 'accepted' || decisions.length > 0)))
      yield `Item ${id} failed or went to review, which the model's answers do not account for.`;
  }
}

export function* jobFinishes({ progress, lives, calls }: Evidence): Generator<string> {
  const { state, counts } = progress;
  if (state !== 'done') yield `The job is ${state}, with ${counts.pending} pending and ${counts.in_review} in review.`;
  for (const [at, { exit }] of lives.entries()) {
    const atWork = calls.some(({ life }) => life === at + 1);
    const forBudget = exit?.code === 3 && /budget of .* is reached/.test(exit.lastWords);
    if (exit && exit.code !== 0 && !forBudget && (atWork || !saysUnreachable(exit)))
      yield `Start ${at + 1} of the worker gave up with code ${exit.code}: ${exit.lastWords}`;
  }
}
