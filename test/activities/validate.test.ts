import { expect, onTestFinished, test } from 'vitest';
import { startInvoking } from '../../activities/invoke.js';
import { Runtime } from '../../activities/runtime/runtime.js';
import { Tasks } from '../../activities/runtime/tasks.js';
import { endRounds } from '../../activities/settle.js';
import { startValidating } from '../../activities/validate.js';
import { RetryableFailure } from '../../src/core/failures.js';
import { admitItem, standingJob } from '../../src/jobs/intake/single.js';
import { findItem } from '../../src/ledger/items/items.js';
import { simulated } from '../../src/testing.js';
import { open } from '../ledger/support.js';
import { scratch } from '../support/scratch.js';

const schema = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };
const task = { name: 'totals', model: simulated({ answer: () => ({ total: 7 }) }), prompt: '{{text}}', schema };

async function runtimeWith(ledger, task) {
  const tasks = new Tasks(false);
  tasks.add({ task, path: null });
  const runtime = await Runtime.start(ledger, tasks, () => {});
  onTestFinished(() => runtime.close());
  return runtime;
}

test('a single item keeps its first verdict, while and after another version of the task judges it', async () => {
  const ledger = await open({ dataDir: scratch() });
  const job = await standingJob(ledger, { task, path: null }, 'reviews');
  const { item } = await admitItem(ledger, job, { id: 'a', row: { text: 'Total 7' } });
  const [scope, attempt] = [
    { job: job.key },
    { seq: item.seq, revision: item.revision, round: item.round, attempt: 1 },
  ];
  const judge = async (runtime) => (await startValidating(runtime, scope, [attempt]))[0].result;

  const asker = await runtimeWith(ledger, task);
  await (await startInvoking(asker, scope, [{ ...attempt, model: 0, maxOutputTokens: 100, corrections: [] }]))[0]
    .result;
  let first: unknown;
  async function refuse() {
    first = await judge(asker);
    throw new RetryableFailure('Not in this version.');
  }
  const other = await runtimeWith(ledger, { ...task, validators: { refuse } });
  expect([await judge(other), first, await judge(other)]).toMatchObject(Array(3).fill({ kind: 'pass' }));

  await endRounds(asker, job, [{ ...attempt, ending: 'accepted' }]);
  expect(await findItem(ledger.read, job.key, item)).toMatchObject({ status: 'accepted', value: { total: 7 } });
});
