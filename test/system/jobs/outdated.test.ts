import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineTask, RetryableFailure } from '../../../src/index.js';
import { openLedger } from '../../../src/ledger/ledger.js';
import { modelServer, until } from '../../support/cli.js';
import { numberOf, rows, sharedWorker, totalsTask } from '../../support/totals.js';

const shared = sharedWorker();
const isNew = ({ prompt }) => prompt.startsWith('New');
const idsAsked = (calls) => calls.map((call) => `r${numberOf(call)}`).sort();
const totals = (results) => Object.fromEntries(results.map(({ id, status, value }) => [id, value?.total ?? status]));
const decide = (job, id, decision) => shared.client.review.decide(job, id, { by: 'ann', ...decision });

/** The old prompt gets each total 100 too high, and the new one gets it right. */
const answer = (call) => ({ total: numberOf(call) + (isNew(call) ? 0 : 100) });

async function twoPrompts(more = {}, script = {}) {
  const server = await modelServer({ answer, ...script });
  const prices = { input: 1, output: 1 };
  const task = (prompt, edit) => totalsTask(server, { validators: {}, prices, prompt, ...more, ...edit });
  const [before, after] = [task('Old {{text}}'), task('New {{text}}')];
  async function move(job, options = {}) {
    const from = server.calls.length;
    const retried = await shared.client.retry(job, { outdated: true, task: after, ...options });
    await shared.worker.prepare(job, { task: options.task ?? after });
    return { retried, ...(await shared.finish(job)), asked: idsAsked(server.calls.slice(from)) };
  }
  return { server, task, before, after, move };
}

test('it asks again about what no person has decided, and buys nothing that a trial has', async () => {
  const { server, before, after, move } = await twoPrompts({ review: { audit: 1 } });
  const { job, status: old } = await shared.run(before, rows(7));
  await decide(job, 'r1', { action: 'approve', value: { total: 11 } });
  await decide(job, 'r2', { action: 'reject' });
  await decide(job, 'r3', { action: 'retry', hint: 'It is small.' });
  await shared.finish(job);
  // The trial's r6 is another row, and a person has corrected its r7.
  const trial = await shared.run(after, [...rows(5), { id: 'r6', text: 'Total 60' }, ...rows(1, 7)]);
  await decide(trial.job, 'r7', { action: 'approve', value: { total: 77 } });

  const preview = await shared.client.previewRetry(job, { outdated: true, task: after });
  expect(preview).toMatchObject({
    items: 4,
    decided: 2,
    reused: { [trial.job]: 2 },
    sentToReview: 1,
    estimate: { parts: 2 },
  });
  expect((await shared.client.status(job)).task).toEqual(old.task);

  const { retried, asked, results, status } = await move(job);
  expect([retried, asked, status.audit.wrong]).toEqual([4, ['r3', 'r6'], 0]);
  expect(server.calls.findLast((call) => numberOf(call) === 3).prompt).toContain('It is small.');
  expect(totals(results)).toMatchObject({ r1: 11, r2: 'rejected' });
  expect((await shared.client.show(job, 'r7')).issues[0].message).toContain('ann corrected it to {"total":77}');
  expect((await shared.client.report(job, { gold: 'reviews' })).accuracy.whole.compared).toBe(2);

  await shared.client.purge(trial.job);
  expect((await shared.client.show(job, 'r4')).history).toMatchObject([
    { askedBy: old.task.version },
    { askedBy: status.task.version, costUsd: 0, prompt: { messages: [{ text: 'New Total 4' }] } },
  ]);
  expect(await move(job)).toMatchObject({ retried: 0, asked: [] });
});

test("a trial's further samples are reused too, and another model's replies are not", async () => {
  const { server, before, after, move } = await twoPrompts({ confidence: { samples: 2 } });
  const { job } = await shared.run(before, rows(3), { sample: 2 });
  const larger = await shared.run(after, rows(3), { model: 'openai-compatible/larger' });
  const preview = await shared.client.previewRetry(job, { outdated: true, task: after });
  expect([preview.reused, preview.unlikeTrials]).toEqual([{}, expect.arrayContaining([larger.job])]);

  expect(await move(job, { model: 'openai-compatible/larger' })).toMatchObject({ retried: 2, asked: [] });
  const { results } = await shared.run(after, rows(3), { job });
  expect([totals(results), results[2].confidence, server.calls.length]).toEqual([{ r1: 1, r2: 2, r3: 3 }, 1, 4 + 6]);
});

test('cut short at any step, it is finished by repeating it or by resuming', async () => {
  const { server, before, after } = await twoPrompts();
  const { job } = await shared.run(before, rows(502), { sample: 2 });
  const trial = await shared.run(after, rows(3, 500));
  const bought = server.calls.length;

  const ledger = await openLedger({ dataDir: shared.dataDir });
  const states = [];
  for (const when of ['update on jobs', 'update on items', 'insert on calls when new.seq > 500']) {
    await sql.raw(`create trigger cut before ${when} begin select raise(abort, 'cut short'); end`).execute(ledger.read);
    await expect(shared.client.retry(job, { outdated: true, task: after })).rejects.toThrow('cut short');
    await sql`drop trigger cut`.execute(ledger.read);
    const { task, pause } = await shared.client.status(job);
    states.push([task.version === trial.status.task.version, pause?.code]);
  }
  await ledger.close();
  expect(states).toEqual([
    [false, undefined],
    [true, 'unfinished'],
    [true, 'unfinished'],
  ]);

  await shared.client.resume(job);
  expect((await shared.finish(job)).status.counts).toMatchObject({ accepted: 2, pending: 500 });
  expect(server.calls.length).toBe(bought + 2);
  for (const id of ['r500', 'r501', 'r502']) expect((await shared.client.show(job, id)).history).toHaveLength(1);
});

test.each(['direct', 'batch'])('no %s call of the old prompt that is under way gives a result', async (delivery) => {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const { server, before, after } = await twoPrompts(
    { delivery, batchPoll: 30, concurrency: 2 },
    delivery === 'batch'
      ? { batches: { run: (batch) => released.then(() => batch.answer()) } }
      : { answer: (call) => released.then(() => answer(call)) },
  );
  const { job, inputRevision } = await shared.worker.submit(before, rows(5), { job: delivery });
  const stop = new AbortController();
  const running = shared.worker.runJob(job, { signal: stop.signal });
  await until(() => server.batches.length === 1 || server.calls.length === 2);
  stop.abort();
  await running;

  await shared.client.retry(job, { outdated: true, task: after });
  release();
  await shared.worker.prepare(job, { task: after });
  expect(totals((await shared.finish(job)).results)).toEqual({ r1: 1, r2: 2, r3: 3, r4: 4, r5: 5 });
  expect(server.calls.filter(isNew)).toHaveLength(5);
  // No row was replaced, so the run that began the job may still save its results.
  await expect(shared.client.saveResults(job, { inputRevision })).resolves.toContain(delivery);
});

test('a cancelled item does not take an old reply up again', async () => {
  const { before, move } = await twoPrompts();
  const { job } = await shared.run(before, rows(1));
  const ledger = await openLedger({ dataDir: shared.dataDir });
  await sql`update items set status = 'cancelled' where job = (select key from jobs where name = ${job})`.execute(
    ledger.read,
  );
  await ledger.close();

  expect(await move(job)).toMatchObject({ retried: 0, results: [{ status: 'cancelled' }] });
  await shared.client.retry(job, { status: ['cancelled'] });
  expect(totals((await shared.finish(job)).results)).toEqual({ r1: 1 });
});

test('a dry run counts the samples', async () => {
  const { task } = await twoPrompts();
  const estimateOf = async (more) => (await shared.client.dryRun(task('{{text}}', more), rows(2))).estimate;
  const [one, three] = [await estimateOf(), await estimateOf({ confidence: { samples: 3 } })];
  expect([three.inputTokens, three.costUsd.high]).toEqual([
    3 * one.inputTokens,
    expect.closeTo(3 * one.costUsd.high, 5),
  ]);
});

test('it names the certificates that it voids first, as a dry run does, and keeps what their reviewers decided', async () => {
  const { before, after, move } = await twoPrompts();
  const { job } = await shared.run(before, rows(12));
  const { id } = await shared.client.certify(job, { maxError: 0.3 });
  const [checked] = await shared.client.review.list(job, { workflowIds: false });
  await decide(job, checked.id, { action: 'approve', value: { total: 100 + Number(checked.id.slice(1)) } });

  expect((await shared.client.previewRetry(job, { outdated: true, task: after })).voids).toEqual([id]);
  expect((await shared.client.dryRun(after, rows(12), { job, sample: 12, acceptChanges: true })).voids).toEqual([id]);
  expect((await shared.client.dryRun(after, rows(12), { job, acceptChanges: true })).voids).toEqual([]);
  const beforeVoiding = (ids) => Promise.reject(new Error(ids.join()));
  await expect(shared.client.retry(job, { outdated: true, task: after, beforeVoiding })).rejects.toThrow(id);
  expect((await shared.client.status(job)).certificate.state).toBe('open');

  const { retried, status, asked } = await move(job);
  expect([retried, status.counts, asked.includes(checked.id)]).toMatchObject([
    11,
    { accepted: 11, approved: 1 },
    false,
  ]);
  expect(status.certificate).toMatchObject({
    state: 'void',
    voidedBy: expect.stringContaining('the task has changed'),
  });
});

test('made-up answers are not kept beside real ones', async () => {
  const { server, task, move } = await twoPrompts();
  const made = task('New {{text}}', { model: 'simulated', baseUrl: undefined });
  const real = { model: 'openai-compatible/real', baseUrl: server.url };
  const { job } = await shared.run(made, rows(2));
  await expect(shared.submit(made, rows(2), { job, ...real })).rejects.toThrow(/made-up.*--outdated --model/);
  const { results, status } = await move(job, { task: made, ...real });
  expect([totals(results), status.simulated]).toEqual([{ r1: 1, r2: 2 }, false]);
});

test('a pipeline asks again only the step that has changed', async () => {
  const { server, task, before, after, move } = await twoPrompts();
  const first = task('First {{text}}', { name: 'first' });
  const pipeline = (second) =>
    defineTask({ name: 'steps', invoke: async (row, { ask }) => (await ask(first, row)) && ask(second, row) });
  const { job } = await shared.run(pipeline(before), rows(3));
  await expect(shared.submit(pipeline(after), rows(3), { job })).rejects.toThrow(/what it asks the model/);
  await shared.run(pipeline(after), rows(1));

  const { asked, results } = await move(job, { task: pipeline(after) });
  expect([asked, totals(results), server.calls.slice(-2).every(isNew)]).toEqual([
    ['r2', 'r3'],
    { r1: 1, r2: 2, r3: 3 },
    true,
  ]);
});

test('the error offers what fits the edit first, and a recheck keeps the version that asked', async () => {
  const { task, before, after, move } = await twoPrompts();
  const { job, status } = await shared.run(before, rows(2));
  const offered = (edited) =>
    shared.submit(edited, rows(2), { job }).catch(({ message }) => message.match(/amends re\w+/g));
  const rule = {
    validators: {
      small({ total }) {
        if (total > 101) throw new RetryableFailure('Too large.');
      },
    },
  };
  expect(await offered(after)).toEqual(['amends retry', 'amends recheck']);
  expect(await offered(task('Old {{text}}', rule))).toEqual(['amends recheck']);
  await expect(shared.client.retry(job, { outdated: true, task: task('Old {{text}}', rule) })).rejects.toThrow(
    /what judges/,
  );

  const both = task('New {{text}}', rule);
  const rechecked = await shared.client.recheck(job, both, { apply: true });
  const stamp = `${status.task.version.split('-')[0]}-${rechecked.taskVersion.split('-')[1]}`;
  expect(rechecked).toMatchObject({ outdated: 2, unchanged: 1, noLongerPassing: 1 });
  await shared.worker.prepare(job, { task: both });
  expect((await shared.finish(job)).results.map(({ taskVersion }) => taskVersion)).toEqual([stamp, stamp]);
  await decide(job, 'r2', { action: 'approve', value: { total: 2 } });
  expect((await shared.client.show(job, 'r2')).taskVersion).toBe(stamp);
  await shared.client.review.undo(job, 'r2', { by: 'ann' });
  expect((await move(job, { task: both })).results).toMatchObject(
    [1, 2].map(() => ({ taskVersion: rechecked.taskVersion })),
  );
});

test('a label is added to a job under an open certificate with no call, and no work is lost', async () => {
  const server = await modelServer({ answer: () => ({ team: 'billing' }) });
  const task = (labels, more) =>
    totalsTask(server, {
      schema: z.object({ team: z.enum(labels) }),
      validators: {},
      confidence: { samples: 2 },
      ...more,
    });
  const [before, after] = [task(['billing', 'app']), task(['billing', 'app', 'fraud'])];
  const { job } = await shared.run(before, rows(8));
  await shared.client.certify(job, { maxError: 0.2 });
  const [one, two] = await shared.client.review.list(job, { workflowIds: false });
  await decide(job, one.id, { action: 'approve', value: { team: 'billing' } });
  const fraud = () => decide(job, two.id, { action: 'approve', value: { team: 'fraud' } });
  expect((await fraud()).refusal.code).toBe('schema');
  const { certificate, counts } = await shared.client.status(job);

  await expect(
    shared.submit(task(['billing', 'app', 'fraud'], { prompt: 'New {{text}}' }), rows(8), { job }),
  ).rejects.toThrow(/model\.\n +amends retry/);
  await expect(shared.submit(after, rows(8), { job })).rejects.toThrow(/1 new label \(fraud\)\.\n +amends recheck/);
  expect(await shared.client.recheck(job, after, { apply: true })).toMatchObject({
    newCalls: 0,
    unchanged: 7,
    voids: [],
  });
  expect(await shared.client.status(job)).toMatchObject({ certificate, counts });
  expect([(await fraud()).refusal, server.calls.length]).toEqual([undefined, 16]);
});
