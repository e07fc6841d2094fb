import { expect, onTestFinished, test, vi } from 'vitest';
import { Runtime } from '../../activities/runtime.js';
import { Tasks } from '../../activities/tasks.js';
import { transition } from '../../src/ledger/items.js';
import { JOB, withJob } from '../ledger/support.js';
import { scratch } from '../support/scratch.js';

// A worker of a user's own has no supervisor, so its activities alone must get the line moving again. Temporal is
// stood in for here, because a real one cannot be made to fail between these two steps.

const temporal = vi.hoisted(() => ({ attempt: 1, signalWithStart: vi.fn() }));
vi.mock('@temporalio/activity', () => ({ activityInfo: () => temporal, getClient: () => ({ workflow: temporal }) }));

async function lineOfOne(owed) {
  const { ledger, run, job } = await withJob({ dataDir: scratch() });
  await run(transition, { job: JOB, seq: 1, revision: 1 }, 'op', { status: 'in_review', workflowId: 'item/1', owed });
  const runtime = await Runtime.start(ledger, new Tasks(false), () => {});
  onTestFinished(() => runtime.close());
  return async (attempt, send = async () => {}) => {
    Object.assign(temporal, { attempt, signalWithStart: vi.fn(send) });
    await runtime.moveLine(await job());
    return temporal.signalWithStart.mock.calls.map(([, { workflowId }]) => workflowId);
  };
}

test('an item whose signal failed is next in line again', async () => {
  const move = await lineOfOne('asleep');
  await expect(move(1, () => Promise.reject(new Error('Away.')))).rejects.toThrow('Away.');
  expect([await move(1), await move(1)]).toEqual([['item/1'], []]);
});

test("an activity's second try wakes those that its first had chosen", async () => {
  const move = await lineOfOne('awake');
  expect([await move(1), await move(2)]).toEqual([[], ['item/1']]);
});
