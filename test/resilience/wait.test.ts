import { expect, test } from 'vitest';
import { Interrupter, MAX_TIMER_MS, sleep } from '../../src/resilience/wait.js';

test('an interrupter ends every wait with its first reason, and aborts its signal whenever that is asked for', async () => {
  const [early, late] = [new Interrupter(), new Interrupter()];
  const { signal } = early;
  const waits = [early, late, signal].map((each) => sleep(MAX_TIMER_MS, each).catch((reason) => reason));
  for (const reason of ['first', 'second']) for (const each of [early, late]) each.abort(reason);

  expect(await Promise.all(waits)).toEqual(['first', 'first', 'first']);
  expect([signal.reason, late.signal.reason]).toEqual(['first', 'first']);
  await expect(sleep(0, late)).rejects.toBe('first');
});
