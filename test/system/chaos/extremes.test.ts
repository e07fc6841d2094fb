import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../../src/client/client.js';
import { defineTask, RetryableFailure } from '../../../src/index.js';
import { modelServer, until } from '../../support/cli.js';
import { ownEngine, workflowsBeside } from '../../support/engine.js';
import { scratch } from '../../support/scratch.js';
import { accepted, asked, ECHO, eachOnce, echo, gate, resultsOf, rows, startWorker } from './support.js';

const taskFor = (server, more = {}) => defineTask({ ...ECHO, baseUrl: server.url, ...more });

async function runJob(worker, task, input) {
  await worker.submit(task, input);
  return worker.runJob(task.name);
}

test('1,000 calls in flight at once are each made once', { tags: 'long' }, async () => {
  const replies = gate();
  const server = await modelServer({ answer: echo, respond: () => replies.opened });
  const worker = await startWorker();
  const running = runJob(worker, taskFor(server, { concurrency: 1000 }), rows(1100));
  await server.waitForCalls(1000);
  expect(server.calls).toHaveLength(1000);
  replies.open();

  expect(await running).toMatchObject({ state: 'done', counts: { accepted: 1100 } });
  expect(asked(server)).toEqual(eachOnce(1100));
});

test('lanes that hold more long replies than a rollover allows still get on', { tags: 'long' }, async () => {
  const verdicts = gate();
  const server = await modelServer({ answer: () => ({ id: '字'.repeat(2100) }) });
  const worker = await startWorker();
  const task = taskFor(server, { concurrency: 250, validators: [() => verdicts.opened] });
  const running = runJob(worker, task, rows(1000));
  await server.waitForCalls(1000);
  verdicts.open();

  const { job, counts } = await running;
  expect(counts.accepted).toBe(1000);
  const { workflowId } = await worker.client.show(job, rows(1)[0].id);
  const laneRuns = (await workflowsBeside(worker.client, workflowId)).filter((id) => id.includes('/lane/'));
  expect(laneRuns.length).toBeGreaterThan(0);
  expect(laneRuns.length).toBeLessThan(12);
});

test('5 MB documents and replies go through feedback, review and results whole', { tags: 'long' }, async () => {
  const FIVE_MB = 5 * 2 ** 20;
  const documentOf = (id) => `${id} `.padEnd(FIVE_MB, 'Words, and more words. ');
  const server = await modelServer({
    answer: ({ prompt, attempt }) => ({
      id: prompt.startsWith('good') && attempt === 2 ? prompt : `${attempt}${prompt}`,
    }),
  });
  const copies = ({ id }, { input }) => {
    if (id !== input.text) throw new RetryableFailure(`This is no copy: ${id}`, { feedback: 'Copy it.' });
  };
  const task = taskFor(server, { prompt: '{{text}}', validators: { copies }, maxAttempts: 2 });
  const worker = await startWorker();
  const input = ['good', 'bad'].map((id) => ({ id, text: documentOf(id) }));
  expect(await runJob(worker, task, input)).toMatchObject({ counts: { accepted: 1, in_review: 1 } });
  const { workflowId } = await worker.client.show('echo', 'bad');
  const decision = { action: 'approve', by: 'reviewer', reason: 'Close enough.' };
  expect(await worker.client.review.decide('echo', 'bad', decision)).toMatchObject({ applied: true });

  // Compared here, so that a failure does not print megabytes.
  const [good, bad] = await resultsOf(worker.client, 'echo');
  expect([good.value.id === input[0].text, bad.value.id === `2${input[1].text}`]).toEqual([true, true]);
  expect(server.calls.map(({ prompt }) => prompt.length)).toEqual(Array(4).fill(FIVE_MB));
  const result = await (await worker.client.temporal()).workflow.getHandle(workflowId).result();
  expect(result).toMatchObject({ status: 'approved', value: null, valueInLedger: true });
});

test("a lost key to the engine is named, and the work goes on once it is back or the engine's folder is gone", async () => {
  ownEngine();
  const server = await modelServer({ answer: echo });
  const [dataDir, task] = [scratch(), taskFor(server)];
  const [key, spare] = [join(dataDir, 'engine', 'access.json'), join(dataDir, 'spare.json')];
  const runUpTo = async (count) => {
    const worker = await startWorker({ dataDir });
    return runJob(worker, task, rows(count)).finally(() => worker.close());
  };
  await runUpTo(1);

  renameSync(key, spare);
  await expect(runUpTo(2)).rejects.toThrow(/access\.json is missing.*Put it back, or delete the folder/);
  expect(existsSync(key)).toBe(false);
  renameSync(spare, key);
  expect(await runUpTo(2)).toMatchObject({ counts: { accepted: 2 } });

  rmSync(join(dataDir, 'engine'), { recursive: true });
  expect(await runUpTo(3)).toMatchObject({ counts: { accepted: 3 } });
  expect(server.calls).toHaveLength(3);
});

test('results are read, and reviews decided, after Temporal has deleted the workflows or lost its database', async () => {
  ownEngine();
  const wrongTwice = ({ prompt }) => (['row-2', 'row-3'].includes(prompt) ? ['bad_json'] : []);
  const server = await modelServer({ answer: echo, plan: wrongTwice });
  const [dataDir, task] = [scratch(), taskFor(server, { maxAttempts: 1 })];
  const first = await startWorker({ dataDir });
  expect(await runJob(first, task, rows(3))).toMatchObject({ counts: { accepted: 1, in_review: 2 } });
  const before = await resultsOf(first.client, 'echo');

  const temporal = await first.client.temporal();
  const { workflowId } = await first.client.show('echo', 'row-2');
  const isGone = () =>
    temporal.workflow
      .getHandle(workflowId)
      .describe()
      .then(
        () => false,
        ({ name }) => name === 'WorkflowNotFoundError',
      );
  expect(await isGone()).toBe(false);
  await temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: { workflowId } });
  await until(isGone);
  expect(await resultsOf(first.client, 'echo')).toEqual(before);
  const approve = (id) => ({ action: 'approve', by: 'reviewer', value: { id } });
  expect(await first.client.review.decide('echo', 'row-2', approve('row-2'))).toMatchObject({ applied: true });
  await first.close();

  rmSync(join(dataDir, 'engine'), { recursive: true });
  const reader = await connect({ dataDir, ledgerUrl: '' });
  expect(await resultsOf(reader, 'echo')).toMatchObject([accepted(1)[0], { status: 'approved' }, before[2]]);
  await reader.close();
  const second = await startWorker({ dataDir, serve: 'tasks', tasks: [task] });
  expect(await second.client.review.decide('echo', 'row-3', approve('row-3'))).toMatchObject({ applied: true });
  expect((await resultsOf(second.client, 'echo')).map(({ value }) => value)).toEqual(rows(3));
  expect(asked(server)).toEqual(eachOnce(3));
});
