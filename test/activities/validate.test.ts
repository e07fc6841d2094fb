import { expect, onTestFinished, test } from 'vitest';
import { startInvoking } from '../../activities/invoke.js';
import { Runtime } from '../../activities/runtime/runtime.js';
import { Tasks } from '../../activities/runtime/tasks.js';
import { endRounds } from '../../activities/settle.js';
import { startValidating } from '../../activities/validate.js';
import { connect } from '../../src/client/client.js';
import { RetryableFailure } from '../../src/core/failures.js';
import { admitItem, standingJob } from '../../src/jobs/intake/single.js';
import { findItem, requireItem } from '../../src/ledger/items/items.js';
import { requireJob } from '../../src/ledger/jobs/jobs.js';
import { simulated } from '../../src/testing.js';
import { onBothDatabases, open } from '../ledger/support.js';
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

test.each([
  [5, 'in_review'],
  [10, 'accepted'],
])('a single item that a crash left pending with a pass is rechecked: at most %i gives %s', async (limit, status) => {
  const dataDir = scratch();
  const [ledger, client] = [await open({ dataDir }), await connect({ dataDir })];
  onTestFinished(() => client.close());
  const job = await standingJob(ledger, { task, path: null }, 'reviews');
  const { item } = await admitItem(ledger, job, { id: 'a', row: { text: 'Total 7' } });
  const [scope, attempt] = [
    { job: job.key },
    { seq: item.seq, revision: item.revision, round: item.round, attempt: 1 },
  ];
  const runtime = await runtimeWith(ledger, task);
  const request = { ...attempt, model: 0, maxOutputTokens: 100, corrections: [] };
  await (await startInvoking(runtime, scope, [request]))[0].result;
  expect(await (await startValidating(runtime, scope, [attempt]))[0].result).toMatchObject({ kind: 'pass' });

  function small({ total }) {
    if (total > limit) throw new RetryableFailure('Too large.');
  }
  await client.recheck('totals', { ...task, validators: { small } }, { apply: true });
  await endRounds(runtime, job, [{ ...attempt, ending: 'accepted' }]);
  expect(await findItem(ledger.read, job.key, item)).toMatchObject({ status });
});

onBothDatabases((place) => {
  /** A pending item with a reply of 7. Its rule's limit is a value that the task's version cannot see. */
  async function pendingItem() {
    const options = await place();
    const [ledger, client] = [await open(options), await connect({ ...options, ledgerUrl: options.url })];
    onTestFinished(() => client.close());
    const rule = { limit: 10, meanwhile: async () => {} };
    async function small({ total }) {
      const { limit } = rule;
      await rule.meanwhile();
      if (total > limit) throw new RetryableFailure('Too large.');
    }
    const limited = { ...task, validators: { small } };
    await client.submit(limited, [{ id: 'a', text: 'Total 7' }]);
    const job = await requireJob(ledger.read, 'totals');
    const { seq, revision, round } = await requireItem(ledger.read, job, 'a');
    const [scope, attempt] = [
      { job: job.key, version: job.taskVersion },
      { seq, revision, round, attempt: 1 },
    ];
    const runtime = await runtimeWith(ledger, limited);
    const request = { ...attempt, model: 0, maxOutputTokens: 100, corrections: [] };
    await (await startInvoking(runtime, scope, [request]))[0].result;
    return {
      rule,
      async tighten() {
        Object.assign(rule, { limit: 5, meanwhile: async () => {} });
        await client.recheck('totals', limited, { apply: true });
      },
      judge: async (lane) => (await startValidating(runtime, scope, [attempt], lane))[0].result,
      accept: () => endRounds(runtime, job, [{ ...attempt, ending: 'accepted' }]),
      status: async () => (await requireItem(ledger.read, job, 'a')).status,
    };
  }

  test('a reply is judged again if a recheck comes while its validator runs', async () => {
    const { rule, tighten, judge, status } = await pendingItem();
    rule.meanwhile = tighten;
    expect(await judge('lane')).toBeNull();
    expect(await judge('lane')).toMatchObject({ kind: 'retry' });
    expect(await status()).toBe('pending');
  });

  test('a pass from before a recheck does not accept an item that was still pending', async () => {
    const { tighten, judge, accept, status } = await pendingItem();
    expect(await judge(undefined)).toMatchObject({ kind: 'pass' });
    await tighten();
    await accept();
    expect(await status()).toBe('pending');
    expect(await judge('lane')).toMatchObject({ kind: 'retry' });
  });
});
