// Figures read from the model server's log.
import { secondsBetween } from './clock.js';
import type { Call } from './model.js';

/** Waves left out at each end of a run: the ramp up, and the last rows' second attempts. */
const EDGE_WAVES = 2;

export function firstCallAt(calls: Call[]): number {
  return calls[0]?.at ?? Number.NaN;
}

/** From the first call to the last answer. */
export function callingSeconds(calls: Call[]): number {
  const last = calls.reduce((latest, call) => (call.refused ? latest : Math.max(latest, call.answeredAt)), 0);
  return secondsBetween(firstCallAt(calls), last);
}

/**
 * Calls a second in the middle of a run. At a fixed latency calls come in waves of `concurrency`, and a window of
 * time would cut one in two. So each call of an early wave is paired with the call a whole number of waves later.
 */
export function steadyRate(calls: Call[], concurrency: number): number {
  const lag = (Math.floor(calls.length / concurrency) - 2 * EDGE_WAVES - 1) * concurrency;
  if (lag <= 0)
    throw new Error(`${calls.length} calls are too few to have a steady middle at ${concurrency} in flight.`);
  const meanAt = (from: number): number =>
    calls.slice(from, from + concurrency).reduce((sum, { at }) => sum + at, 0) / concurrency;
  const early = EDGE_WAVES * concurrency;
  return lag / secondsBetween(meanAt(early), meanAt(early + lag));
}

/** When this many of the calls were first in flight at once, or Infinity if they never were. */
export function firstInFlightAt(calls: Call[], count: number): number {
  const answers = calls.map(({ answeredAt }) => answeredAt).sort((a, b) => a - b);
  let answered = 0;
  for (const [index, { at }] of calls.entries()) {
    while ((answers[answered] ?? Infinity) <= at) answered++;
    if (index + 1 - answered >= count) return at;
  }
  return Infinity;
}
