import { vi } from 'vitest';
import { ProviderFault } from '../../src/core/fault.js';
import { Dispatcher } from '../../src/models/dispatch.js';

export const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Replaces `Math.random` with a repeatable sequence. */
export function seedRandom(seed) {
  let state = (seed * 1_327_217_885) % 2147483647;
  vi.spyOn(Math, 'random').mockImplementation(() => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  });
}

export function tokenBucket(perSecond, burst = perSecond) {
  let tokens = burst;
  let last = performance.now();
  return () => {
    tokens = Math.min(burst, tokens + ((performance.now() - last) * perSecond) / 1000);
    last = performance.now();
    if (tokens < 1) return false;
    tokens--;
    return true;
  };
}

export function fixedWindow(limit, windowMs = 1000) {
  const phase = Math.random() * windowMs;
  let current = -1;
  let used = 0;
  return () => {
    const window = Math.floor((performance.now() + phase) / windowMs);
    if (window !== current) [current, used] = [window, 0];
    return ++used <= limit;
  };
}

export function slidingWindow(limit) {
  const accepted = [];
  return () => performance.now() - (accepted.at(-limit) ?? -1000) >= 1000 && accepted.push(performance.now()) > 0;
}

/** Runs `calls` requests, `lanes` at a time, on fake timers against a simulated server that `accepts` some. */
export async function simulate({ accepts, retryAfterMs, latency = () => 0, calls = 1500, lanes = 64, thinkMs = 0 }) {
  const dispatcher = new Dispatcher({ concurrency: 32 });
  const startedAt = performance.now();
  let refused = 0;
  let serving = 0;
  let left = calls;
  const send = async () => {
    await delay(1);
    if (!accepts(serving)) {
      refused++;
      await delay(2);
      throw new ProviderFault('429', { scope: 'transient', code: 'rate_limit', retryAfterMs });
    }
    serving++;
    await delay(2 + latency());
    serving--;
  };
  const lane = async () => {
    while (left-- > 0) {
      if (thinkMs > 0) await delay(Math.random() * 2 * thinkMs);
      await dispatcher.dispatch([{ id: 'simulated' }], send);
    }
  };
  const done = Promise.all(Array.from({ length: lanes }, lane)).then(() => performance.now());
  await vi.runAllTimersAsync();
  const seconds = ((await done) - startedAt) / 1000;
  return { seconds, perSecond: calls / seconds, refusedShare: refused / (calls + refused) };
}
