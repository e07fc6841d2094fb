import type { Call, Evidence } from '../evidence.js';
import { CALL_TIMEOUT_MS, CONCURRENCY, REPLY_USD } from '../scenario.js';

const ROUNDING_USD = 1e-6;

export function* nothingBoughtTwice(evidence: Evidence): Generator<string> {
  const { calls, items, seenRecorded } = evidence;
  const recordedAt = new Map(items.flatMap(({ history }) => history.map(({ mark, at }) => [mark, at])));

  // The ledger's last word is not taken on trust: a reply that it held once, or that was quoted back, was recorded.
  for (const mark of new Set([...seenRecorded, ...calls.flatMap(({ quotes }) => quotes)]))
    if (!recordedAt.has(mark)) yield `The reply ${mark} was recorded once, and is not in the ledger now.`;

  const lostTogether = new Map<string, number>();
  for (const [call, repeat] of repeatsIn(calls)) {
    const question = `Attempt ${call.attempt} of item ${call.id}`;
    if (recordedAt.has(call.mark)) yield `${question} was bought again, though its reply ${call.mark} is recorded.`;
    else if (repeat.life !== call.life) {
      const cause = `Start ${call.life} of the worker${freezeOver(evidence, call)}`;
      lostTogether.set(cause, (lostTogether.get(cause) ?? 0) + 1);
    } else if (!mayHaveTimedOut(evidence, call, repeat))
      yield `${question} was bought again, with no crash or timeout to explain the loss of ${call.mark}.`;
  }
  for (const [cause, lost] of lostTogether)
    if (lost > CONCURRENCY) yield `${cause} lost ${lost} replies, with only ${CONCURRENCY} in flight.`;
}

/** Each call that was given a reply, with the next call that asked the same question. */
export function* repeatsIn(calls: readonly Call[]): Generator<[Call, Call]> {
  const latest = new Map<string, Call>();
  for (const call of calls) {
    const question = `${call.id} ${call.hint} ${call.attempt}`;
    const before = latest.get(question);
    if (before?.mark) yield [before, call];
    latest.set(question, call);
  }
}

/** Names the freeze in which a call timed out, if any. A kill may come before its repeat, and lose as many again. */
function freezeOver({ freezes }: Evidence, { at }: Call): string {
  const index = freezes.findIndex(({ from, to }) => from < at + CALL_TIMEOUT_MS / 2 && to > at + CALL_TIMEOUT_MS / 2);
  return index < 0 ? '' : `, in freeze ${index + 1},`;
}

/** The worker's clock for a call starts before the server sees it, so half of the timeout is allowed for that. */
function mayHaveTimedOut({ freezes }: Evidence, call: Call, repeat: Call): boolean {
  const frozen = freezes.some(({ from, to }) => from < repeat.at && to > call.at - CALL_TIMEOUT_MS);
  return frozen || repeat.at - call.at > CALL_TIMEOUT_MS / 2;
}

/** This provider bills every request that it does not refuse, answered or not. */
export function* budgetHolds({ calls, lives, progress }: Evidence): Generator<string> {
  const billed = calls.filter(({ outcome }) => outcome !== 'rate_limit');
  const over = billed.find(({ life }, at) => (at + 1) * REPLY_USD > (lives[life - 1]?.budgetUsd ?? 0) + ROUNDING_USD);
  if (over) yield `Start ${over.life} of the worker took the provider's bill past its budget.`;

  const [billUsd, countedUsd] = [billed.length * REPLY_USD, (progress.costUsd ?? 0) + progress.lostUsd];
  if (billUsd > countedUsd + ROUNDING_USD)
    yield `The provider billed $${billUsd.toFixed(3)}, and the ledger counts only $${countedUsd.toFixed(3)}.`;
}
