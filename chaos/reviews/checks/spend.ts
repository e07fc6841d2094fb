import { CALL_TIMEOUT_MS, CONCURRENCY, mayHaveTimedOut, REPLY_USD, ROUNDING_USD, repeatsIn } from '../../model.js';
import type { Call, Evidence } from '../evidence.js';

export function* nothingBoughtTwice(evidence: Evidence): Generator<string> {
  const { calls, items, seenRecorded, lives, freezes } = evidence;
  const recordedAt = new Map(items.flatMap(({ history }) => history.map(({ mark, at }) => [mark, at])));

  // The ledger's last word is not taken on trust: a reply that it held once, or that was quoted back, was recorded.
  for (const mark of new Set([...seenRecorded, ...calls.flatMap(({ quotes }) => quotes)]))
    if (!recordedAt.has(mark)) yield `The reply ${mark} was recorded once, and is not in the ledger now.`;

  const lostTogether = new Map<string, number>();
  for (const [call, repeat] of lostIn(calls)) {
    const question = `Attempt ${call.attempt} of item ${call.id}`;
    if (recordedAt.has(call.mark)) yield `${question} was bought again, though its reply ${call.mark} is recorded.`;
    else if ((lives[call.life - 1]?.killedAt ?? Number.POSITIVE_INFINITY) <= repeat.at) {
      const cause = `Start ${call.life} of the worker${freezeOver(evidence, call)}`;
      lostTogether.set(cause, (lostTogether.get(cause) ?? 0) + 1);
    } else if (!mayHaveTimedOut(freezes, call.at, repeat.at))
      yield `${question} was bought again, with no crash or timeout to explain the loss of ${call.mark}.`;
  }
  for (const [cause, lost] of lostTogether)
    if (lost > CONCURRENCY) yield `${cause} lost ${lost} replies, with only ${CONCURRENCY} in flight.`;
}

export function lostIn(calls: readonly Call[]): Generator<[Call, Call]> {
  return repeatsIn(calls, ({ id, hint, attempt }) => `${id} ${hint} ${attempt}`);
}

/** Names the freeze in which a call timed out, if any. A kill may come before its repeat, and lose as many again. */
function freezeOver({ freezes }: Evidence, { at }: Call): string {
  const index = freezes.findIndex(({ from, to }) => from < at + CALL_TIMEOUT_MS / 2 && to > at + CALL_TIMEOUT_MS / 2);
  return index < 0 ? '' : `, in freeze ${index + 1},`;
}

/** This provider bills every request that it does not refuse, answered or not. */
export function* budgetHolds({ calls, progress }: Evidence): Generator<string> {
  const billed = calls.filter(({ outcome }) => outcome !== 'rate_limit');
  const over = billed.find(({ budgetUsd }, at) => (at + 1) * REPLY_USD > budgetUsd + ROUNDING_USD);
  if (over) yield `Start ${over.life} of the worker took the provider's bill past its budget.`;

  const [billUsd, countedUsd] = [billed.length * REPLY_USD, (progress.costUsd ?? 0) + progress.lostUsd];
  if (billUsd > countedUsd + ROUNDING_USD)
    yield `The provider billed $${billUsd.toFixed(3)}, and the ledger counts only $${countedUsd.toFixed(3)}.`;
}
