import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import {
  CircuitOpenError,
  InvalidResultError,
  resilient,
  TerminalFailure,
  TimeoutError,
  Tracer,
} from '../../src/index.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const down = new Error('Down.');
const tooMany = (seconds) => Object.assign(new Error('429'), { status: 429, headers: { 'Retry-After': `${seconds}` } });

/** A function that goes through `outcomes`, repeats the last, and notes when it was called. */
function scripted(...outcomes) {
  const start = performance.now();
  const times = [];
  async function tool() {
    const outcome = outcomes[Math.min(times.push(performance.now() - start), outcomes.length) - 1];
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }
  return Object.assign(tool, { times });
}

/** The value or the error, once every timer has run. */
async function settled(promise) {
  const outcome = promise.catch((error) => error);
  await vi.runAllTimersAsync();
  return outcome;
}

test.each([
  ['constant', [0, 100, 200, 300, 400]],
  ['linear', [0, 100, 300, 600, 1000]],
  ['exponential', [0, 100, 300, 700, 1200]],
])('%s backoff keeps to its cap, and ends in the last error', async (backoff, times) => {
  const tool = scripted(down);
  const retry = { maxAttempts: 5, backoff, baseDelayMs: 100, maxDelayMs: 500, jitter: false };
  expect(await settled(resilient(tool, { retry })())).toBe(down);
  expect(tool.times).toEqual(times);
});

test('jitter spreads the delays below the full one', async () => {
  const tool = scripted(down);
  await settled(resilient(tool, { retry: { maxAttempts: 20, backoff: 'constant', baseDelayMs: 1000 } })());
  const gaps = tool.times.slice(1).map((time, at) => time - tool.times[at]);
  expect(gaps.every((gap) => gap >= 499 && gap <= 1001)).toBe(true);
  expect(new Set(gaps).size).toBeGreaterThan(5);
});

test('retries only what retryOn names, and nothing without retry', async () => {
  const tool = scripted(new RangeError('Far.'), down, 'ok');
  expect(await settled(resilient(tool, { retry: { retryOn: [RangeError] } })())).toBe(down);
  expect(await settled(resilient(scripted(down, 'ok'))())).toBe(down);
});

test('keeps the arguments, `this` and the name', async () => {
  function add(a, b) {
    return this.base + a + b;
  }
  const object = { base: 1, add: resilient(add) };
  expect([await object.add(2, 3), object.add.name]).toEqual([6, 'add']);
});

test('an open circuit makes no call, until its reset time', async () => {
  const tool = scripted(down, down, 'ok');
  const guarded = resilient(tool, {
    retry: { maxAttempts: 9 },
    circuitBreaker: { failureThreshold: 2, resetTimeoutMs: 5000 },
  });
  expect(await settled(guarded())).toBe(down);
  expect(await settled(guarded())).toBeInstanceOf(CircuitOpenError);
  expect(tool.times).toHaveLength(2);
  await vi.advanceTimersByTimeAsync(5000);
  expect(await settled(guarded())).toBe('ok');
});

test('goes down the fallbacks, checks each, and logs it all', async () => {
  const tracer = new Tracer();
  const guarded = resilient(() => new Promise(() => {}), {
    name: 'weather',
    timeout: 50,
    validate: { conditions: [(celsius) => celsius < 90] },
    fallbacks: [() => 999, (celsius) => celsius, { default: 'never' }],
    tracer,
  });
  expect(await settled(guarded(14))).toBe(14);
  expect(tracer.log).toMatchObject([
    { tool: 'weather', attempt: 1, status: 'failed', error: 'weather timed out after 50 ms.', durationMs: 50 },
    { attempt: 2, fallback: 1, status: 'failed', error: expect.stringContaining('celsius < 90') },
    { attempt: 3, fallback: 2, status: 'success' },
  ]);
});

test('reports every error when the fallbacks fail too', async () => {
  const error = await settled(resilient(() => new Promise(() => {}), { timeout: 5, fallbacks: [scripted(down)] })());
  expect(error.errors).toEqual([expect.any(TimeoutError), down]);
});

test('a TerminalFailure is neither retried nor replaced', async () => {
  const failure = new TerminalFailure('No such city.');
  expect(await settled(resilient(scripted(failure, 'ok'), { retry: {}, fallbacks: [() => 'ok'] })())).toBe(failure);
});

test.each([
  { schema: z.object({ celsius: z.number(), at: z.date().optional() }) },
  { schema: { type: 'object', required: ['celsius'] } },
  { conditions: [(result) => result.celsius.toFixed() !== ''] },
])('a result that fails its checks is asked for again, and never returned (%#)', async (validate) => {
  const options = { validate, retry: { maxAttempts: 2, retryOn: RangeError } };
  expect(await settled(resilient(scripted({}, { celsius: 3, extra: 1 }), options)())).toEqual({ celsius: 3, extra: 1 });
  expect(await settled(resilient(scripted({}), options)())).toBeInstanceOf(InvalidResultError);
});

test('paces calls evenly', async () => {
  const tool = scripted('ok');
  const guarded = resilient(tool, { rateLimit: { requestsPerMinute: 120 } });
  await settled(Promise.all([guarded(), guarded(), guarded()]));
  expect(tool.times).toEqual([0, 500, 1000]);
});

test.each([
  tooMany(3),
  Object.assign(new Error('Later.'), { retryAfter: 3 }),
  Object.assign(new Error('Later.'), { retryAfterMs: 3000 }),
])('Retry-After holds up every call, and does not open the circuit (%#)', async (error) => {
  const tool = scripted(error, 'ok');
  const guarded = resilient(tool, { retry: {}, circuitBreaker: { failureThreshold: 1 } });
  const first = guarded();
  await vi.advanceTimersByTimeAsync(10);
  expect(await settled(Promise.all([first, guarded()]))).toEqual(['ok', 'ok']);
  expect(tool.times).toEqual([0, 3000, 3000]);
});

test('a Retry-After can be ignored, and a very long one leads to the fallback', async () => {
  const eager = scripted(tooMany(30), 'ok');
  await settled(resilient(eager, { retry: { jitter: false }, rateLimit: { respectRetryAfter: false } })());
  expect(eager.times).toEqual([0, 200]);

  const tool = scripted(tooMany(3600), 'ok');
  const guarded = resilient(tool, { retry: {}, fallbacks: [{ default: 'cached' }] });
  expect([await guarded(), await guarded(), tool.times.length]).toEqual(['cached', 'cached', 1]);
});

test('a tracer keeps only its latest entries, and a broken one repeats no call', async () => {
  const tracer = new Tracer({ maxEntries: 2 });
  await settled(resilient(scripted(down), { retry: { maxAttempts: 5 }, tracer })());
  expect(tracer.log.map(({ attempt }) => attempt)).toEqual([4, 5]);

  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  expect(await settled(resilient(scripted('first', 'second'), { retry: {}, tracer: () => JSON.parse('') })())).toBe(
    'first',
  );
  expect(warn).toHaveBeenCalledOnce();
  warn.mockRestore();
});

test.each([
  [{ retries: 3 }, /unknown option "retries".*retry, circuitBreaker/],
  [{ retry: { baseDelay: 1 } }, /retry: unknown option "baseDelay".*baseDelayMs/],
  [{ retry: { backoff: 'fast' } }, /retry\.backoff.*exponential/],
  [{ circuitBreaker: { failureThreshold: 0 } }, /circuitBreaker\.failureThreshold/],
  [{ fallbacks: [{ default: 1 }, () => 2] }, /fallbacks: a default must come last/],
  [{ fallbacks: ['cached'] }, /fallbacks\[0\]: expected a function or/],
  [{ timeout: '5s' }, /timeout/],
  [{ tracer: {} }, /tracer/],
])('names a wrong option at once (%#)', (options, message) => {
  expect(() => resilient(() => 1, options)).toThrow(message);
});

test('reads Retry-After from a fetch response that was thrown along', async () => {
  const response = new Response('', { status: 429, headers: { 'retry-after': '2' } });
  const tool = scripted(Object.assign(new Error('Refused'), { response }), 'ok');
  await settled(resilient(tool, { retry: {} })());
  expect(tool.times).toEqual([0, 2000]);
});
