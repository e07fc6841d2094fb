import { expect, test } from 'vitest';
import { fixedWindow, slidingWindow, tokenBucket } from './rate-limits.js';
import { simulate, useRepeatableTime } from './simulated-servers.js';

// These figures are on a fake clock, so they do not depend on the machine.
useRepeatableTime();

const latencies = { no: () => 0, '100 ms': () => 100, '500 ms': () => 500, varying: () => Math.random() * 500 };
const cases = [tokenBucket, fixedWindow, slidingWindow].flatMap((limit) =>
  [undefined, 1000].flatMap((retryAfterMs) =>
    Object.keys(latencies).map((name) => [limit.name, retryAfterMs, name, limit]),
  ),
);

test.each(cases)('finds the rate of a %s (Retry-After %s, %s latency)', async (_name, retryAfterMs, name, limit) => {
  const { perSecond, refusedShare } = await simulate({ accepts: limit(50), retryAfterMs, latency: latencies[name] });
  expect(perSecond).toBeGreaterThan(0.85 * 50);
  expect(refusedShare).toBeLessThan(0.05);
});

test.each([
  ['scattered', (call) => call % 300 === 0],
  ['at the start', (call) => call <= 5],
  ['all together', (call) => call > 200 && call <= 220],
])('a few 429s, %s, delay an unlimited job by seconds at most', async (_name, refuses) => {
  let calls = 0;
  const job = { latency: () => 50, calls: 3000 };
  const unhindered = await simulate({ ...job, accepts: () => true });
  const { seconds } = await simulate({ ...job, accepts: () => !refuses(++calls) });
  expect(seconds - unhindered.seconds).toBeLessThan(6);
});

test('gives up slowing down when that brings no fewer refusals', async () => {
  const { perSecond } = await simulate({ accepts: () => Math.random() > 0.1, latency: () => 50, calls: 6000 });
  expect(perSecond).toBeGreaterThan(200);
});

test('speeds up again when the limit is lifted', async () => {
  const limited = tokenBucket(20);
  const accepts = () => performance.now() > 10_000 || limited();
  const { seconds } = await simulate({ accepts, latency: () => 50, calls: 5000 });
  expect(seconds).toBeLessThan(60);
});

test('adapts to a server that limits calls in flight', async () => {
  const { perSecond, refusedShare } = await simulate({
    accepts: (serving) => serving < 8,
    latency: () => 100 + Math.random() * 200,
  });
  expect(perSecond).toBeGreaterThan(20);
  expect(refusedShare).toBeLessThan(0.05);
});

test.each([
  ['began before them', (now) => now > 900],
  ['is the first to be accepted after them', (now) => now > 11_000],
])('after 10 s of 429s, a slow call that %s holds back no others', async (_name, isDue) => {
  let slowCalls = 0;
  let servedMeanwhile = 0;
  const latency = () => {
    if (isDue(performance.now()) && slowCalls++ === 0) return 300_000;
    if (performance.now() < 60_000) servedMeanwhile++;
    return 100;
  };
  await simulate({ accepts: () => performance.now() < 1000 || performance.now() > 11_000, latency, calls: 2000 });
  expect(servedMeanwhile).toBe(1999);
});

test('a server that takes four slow calls at a time is kept busy', async () => {
  const latency = () => 10_000 + Math.random() * 20_000;
  const { perSecond } = await simulate({ accepts: (serving) => serving < 4, latency, calls: 200 });
  expect(perSecond).toBeGreaterThan(0.7 * (4 / 20));
});
