import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CircuitBreaker } from '../../src/resilience/breaker.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test('opens only on failures in a row', () => {
  const breaker = new CircuitBreaker({ failureThreshold: 2 });
  for (const health of ['down', 'up', 'down', 'unknown']) breaker.enter()(health);
  expect(breaker.state).toBe('closed');
  breaker.enter()('down');
  expect([breaker.state, breaker.enter()]).toEqual(['open', undefined]);
});

test('lets a limited number of probes through, and closes after enough of them succeed', () => {
  const breaker = new CircuitBreaker({
    failureThreshold: 1,
    successThreshold: 3,
    resetTimeoutMs: 50,
    halfOpenMaxCalls: 2,
  });
  breaker.enter()('down');
  vi.advanceTimersByTime(50);
  const probes = [breaker.enter(), breaker.enter()];
  expect(breaker.enter()).toBeUndefined();
  for (const report of probes) report('up');
  expect(breaker.state).toBe('half_open');
  breaker.enter()('up');
  expect(breaker.state).toBe('closed');
});

test('by default stays open for longer after each failed probe', () => {
  const breaker = new CircuitBreaker({ failureThreshold: 1 });
  const waits = Array.from({ length: 7 }, () => {
    breaker.enter()('down');
    const { waitMs } = breaker;
    vi.advanceTimersByTime(waitMs);
    return waitMs / 1000;
  });
  expect(waits).toEqual([1, 2, 4, 8, 16, 30, 30]);
});

test('takes no notice of calls that began before it opened', () => {
  const breaker = new CircuitBreaker({ failureThreshold: 1 });
  const [first, slowSuccess, slowFailure] = [breaker.enter(), breaker.enter(), breaker.enter()];
  first('down');
  slowSuccess('up');
  slowFailure('down');
  expect(breaker.waitMs).toBe(1000);
});
