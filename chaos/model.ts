// What the scenarios' simulated models share. Each reply is signed with a mark that no other has.
// Task files import this, so it imports nothing: a worker would load that anew at every start.

export const KEY_PREFIX = 'chaos-secret-';
export const CONCURRENCY = 8;
export const CALL_TIMEOUT_MS = 4000;

/** The model that reviews for a certificate. */
export const CHECKER = 'strong';
const PRICES = { input: 0, output: 100 };
export const USAGE = { inputTokens: 10, outputTokens: 60 };
export const REPLY_USD = (USAGE.outputTokens * PRICES.output) / 1e6;
export const ROUNDING_USD = 1e-6;

export const TASK_SETTINGS = {
  model: 'openai-compatible/simulated',
  baseUrl: process.env.CHAOS_MODEL_URL,
  concurrency: CONCURRENCY,
  timeout: CALL_TIMEOUT_MS,
  maxOutputTokens: 100,
  prices: { 'openai-compatible/simulated': PRICES, [`openai-compatible/${CHECKER}`]: PRICES },
};

export function marksIn(text: string): string[] {
  return text.match(/mark-\d+/g) ?? [];
}

/** Each call that was given a reply, with the next call that asked the same question. */
export function* repeatsIn<C extends { mark?: string }>(
  calls: readonly C[],
  questionOf: (call: C) => string,
): Generator<[C, C]> {
  const latest = new Map<string, C>();
  for (const call of calls) {
    const before = latest.get(questionOf(call));
    if (before?.mark) yield [before, call];
    latest.set(questionOf(call), call);
  }
}

/** The worker's clock for a call starts before the server sees it, so half of the timeout is allowed for that. */
export function mayHaveTimedOut(
  freezes: { from: number; to: number }[],
  calledAt: number,
  repeatedAt: number,
): boolean {
  const frozen = freezes.some(({ from, to }) => from < repeatedAt && to > calledAt - CALL_TIMEOUT_MS);
  return frozen || repeatedAt - calledAt > CALL_TIMEOUT_MS / 2;
}
