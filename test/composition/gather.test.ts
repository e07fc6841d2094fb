import { asyncLocalStorage } from '@temporalio/activity';
import { expect, test } from 'vitest';
import { gather } from '../../activities/support/gather.js';

const activity = { cancellationSignal: new AbortController().signal };
const gathered = (members) => asyncLocalStorage.run(activity, () => gather(members));

test('a member that fails is left out of its batch, and fails the activity only when no other has an answer', async () => {
  const broken = () => Promise.reject(new Error('Broken.'));
  expect(await gathered([broken(), Promise.resolve('a'), new Promise(() => {})])).toEqual([null, 'a', null]);
  await expect(gathered([broken(), Promise.resolve(null)])).rejects.toThrow('Broken.');
});
