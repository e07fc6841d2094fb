import { expect, test, vi } from 'vitest';
import { gather } from '../../activities/support/gather.js';

vi.mock('@temporalio/activity', () => ({ cancellationSignal: () => new AbortController().signal }));

test('a member that fails is left out of its batch, and fails the activity only when no other has an answer', async () => {
  const broken = () => Promise.reject(new Error('Broken.'));
  expect(await gather([broken(), Promise.resolve('a'), new Promise(() => {})])).toEqual([null, 'a', null]);
  await expect(gather([broken(), Promise.resolve(null)])).rejects.toThrow('Broken.');
});
