import { describe, expect, test } from 'vitest';
import { runFull } from '../../../src/index.js';
import { modelServer, until } from '../../support/cli.js';
import { callsByRow, numberOf, right, rows, sharedWorker, totalsTask, wrong } from '../../support/totals.js';

const shared = sharedWorker();
const summary = ({ results }) => results.map(({ status, attempts }) => `${status} ${attempts}`);
const modelsOf = (server) => server.calls.map(({ body }) => body.model);
const WEAK_THEN_STRONG = ['openai-compatible/weak', 'openai-compatible/strong'];

describe('trouble with the provider', () => {
  test('a transient fault is one more request, and no attempt', async () => {
    let resets = 0;
    const server = await modelServer({
      answer: right,
      plan: (call) => [['rate_limit'], ['server_error', 'overloaded'], []][numberOf(call) - 1],
      respond: (call) => (numberOf(call) === 3 && resets++ === 0 ? 'reset' : undefined),
    });
    const run = await shared.run(totalsTask(server, { maxAttempts: 1 }), rows(3));
    expect(summary(run)).toEqual(['accepted 1', 'accepted 1', 'accepted 1']);
    expect(callsByRow(server)).toEqual({ r1: 2, r2: 3, r3: 2 });
  });

  test.each(['bad_key', 'no_credit'])('%s pauses the job with its rows pending, and it resumes', async (fault) => {
    let broken = true;
    const server = await modelServer({ answer: right, respond: () => (broken ? fault : undefined) });
    const paused = await shared.run(totalsTask(server, { concurrency: 2 }), rows(50));
    expect(paused.status).toMatchObject({ state: 'paused', pause: { code: fault }, counts: { pending: 50 } });
    expect(server.calls.length).toBeLessThanOrEqual(2);

    broken = false;
    await shared.client.resume(paused.job);
    expect(summary(await shared.finish(paused.job))).toEqual(Array(50).fill('accepted 1'));
  });

  test('a long outage is reported, and ends in a pause', async () => {
    const server = await modelServer({ respond: () => 'overloaded' });
    const { job, status } = await shared.run(totalsTask(server, { maxOutage: '2s' }), rows(10));
    expect(status).toMatchObject({ pause: { code: 'outage' }, counts: { pending: 10 } });
    expect(shared.events).toContainEqual({ type: 'trouble', job, message: expect.stringContaining('waiting') });
  });

  test('a fallback stands in during an outage', async () => {
    const server = await modelServer({
      answer: right,
      respond: ({ body }) => (body.model === 'simulated' ? 'overloaded' : undefined),
    });
    const run = await shared.run(totalsTask(server, { fallbacks: ['openai-compatible/spare'] }), rows(10));
    expect(summary(run)).toEqual(Array(10).fill('accepted 1'));
    expect((await shared.client.show(run.job, 'r1')).history[0].model).toBe('openai-compatible/spare');
  });

  test('an overflow or a refusal is that item alone, and is not asked again', async () => {
    const server = await modelServer({
      answer: right,
      respond: (call) => ['context_overflow', 'refusal'][numberOf(call) - 1],
    });
    const run = await shared.run(totalsTask(server), rows(3));
    expect(summary(run)).toEqual(['in_review 0', 'in_review 1', 'accepted 1']);
    expect(run.results.map(({ issues }) => issues[0]?.rule)).toEqual(['context_overflow', 'refusal', undefined]);
    expect(server.calls).toHaveLength(3);
  });

  test('an overflow goes to the next model, even with one attempt', async () => {
    const server = await modelServer({
      answer: right,
      respond: ({ body }) => (body.model === 'weak' ? 'context_overflow' : undefined),
    });
    const run = await shared.run(totalsTask(server, { model: WEAK_THEN_STRONG, maxAttempts: 1 }), rows(1));
    expect([summary(run), modelsOf(server)]).toEqual([['accepted 1'], ['weak', 'strong']]);
  });
});

describe('bad answers', () => {
  test('a cut-off reply is asked again with more room, up to the ceiling', async () => {
    const server = await modelServer({ respond: (call) => ({ value: right(call), finish: 'length' }) });
    const task = totalsTask(server, {
      maxOutputTokens: 100,
      outputTokenCeiling: 300,
      maxAttempts: 9,
      onExhausted: 'fail',
    });
    const { results } = await shared.run(task, rows(1));
    expect(results).toMatchObject([{ status: 'failed', value: null, issues: [{ rule: 'cut_off' }] }]);
    expect(server.calls.map(({ body }) => body.max_tokens)).toEqual([100, 200, 300]);
  });

  test('later attempts go to later models, and a repeated answer stops early', async () => {
    const server = await modelServer({ answer: () => ({ total: 0 }) });
    const task = totalsTask(server, {
      model: WEAK_THEN_STRONG,
      maxAttempts: 9,
      onExhausted: { default: { total: 0 } },
    });
    expect((await shared.run(task, rows(1))).results).toMatchObject([{ status: 'defaulted', value: { total: 0 } }]);
    expect(modelsOf(server)).toEqual(['weak', 'strong', 'strong', 'strong']);
  });

  test('a re-ask repeats only the latest corrections', async () => {
    let attempt = 0;
    const server = await modelServer({ answer: () => ({ total: -++attempt }) });
    await shared.run(totalsTask(server, { maxAttempts: 7, onExhausted: 'fail' }), rows(1));
    const replies = server.calls.at(-1).messages.filter(({ role }) => role === 'assistant');
    expect(replies.map(({ content }) => JSON.parse(content).total)).toEqual([-4, -5, -6]);
  });

  test('nearly every item exhausting pauses the job, unless the setting allows it', { tags: 'long' }, async () => {
    const server = await modelServer({ answer: wrong });
    const task = totalsTask(server, {
      maxAttempts: 1,
      onExhausted: 'fail',
      concurrency: 4,
      review: { hide: ['gold'] },
    });
    const input = rows(300).map((row) => ({ ...row, gold: 'printed' }));
    const { job, status } = await shared.run(task, input);
    expect(status.pause).toMatchObject({
      code: 'exhausted',
      message: expect.stringMatching(/such as: the rule "\w+"\.\n/),
    });
    expect(server.calls.length).toBeLessThan(150);

    const rest = await shared.run(task, input, { job, pauseWhen: { exhausted: 1 } });
    expect([rest.status.counts.failed, server.calls.length]).toEqual([300, 300]);
  });
});

describe('a bug in a validator', () => {
  const throwingOn = (server, test) =>
    totalsTask(server, {
      concurrency: 4,
      validators: {
        buggy({ total }) {
          if (test(total)) null.oops();
        },
      },
    });

  test('sets a few rows aside with its stack, and buys no further call', async () => {
    const server = await modelServer({ answer: right });
    const { status, results } = await shared.run(
      throwingOn(server, (total) => total % 10 === 0),
      rows(60),
    );
    expect([status.state, status.counts.failed, server.calls.length]).toEqual(['done', 6, 60]);
    expect(results[9].issues).toMatchObject([{ rule: 'task_error', stack: expect.stringContaining('faults.test.ts') }]);
  });

  test('pauses the job when it strikes most rows', async () => {
    const server = await modelServer({ answer: right });
    const { status } = await shared.run(
      throwingOn(server, (total) => total % 10 !== 0),
      rows(300),
    );
    expect(status.pause).toMatchObject({ code: 'task_errors', message: expect.stringContaining('buggy threw') });
    expect(server.calls.length).toBeLessThan(120);
  });
});

test('a call that hangs holds up neither the other items nor the rollovers of its lane', { tags: 'long' }, async () => {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const server = await modelServer({ answer: right, respond: (call) => (numberOf(call) === 1 ? released : undefined) });
  const job = await shared.submit(totalsTask(server, { concurrency: 2 }), rows(200));
  const finished = shared.finish(job);
  await until(async () => (await shared.client.progress(job)).counts.accepted === 199);

  const temporal = await shared.client.temporal();
  const lane = temporal.workflow.getHandle((await shared.client.show(job, 'r5')).workflowId);
  const { runId } = await lane.describe();
  await lane.signal('rollover');
  await until(async () => (await lane.describe()).runId !== runId);
  expect(await lane.query('conversations')).toMatchObject([
    { seq: 1, conversation: [{ role: 'user', ref: 'prompt' }] },
  ]);

  release();
  expect([(await finished).status.counts.accepted, server.calls.length]).toEqual([200, 200]);
});

test("an answer that is cut off at the model's own maximum is paid for no more often in a job than in process", async () => {
  const message = 'max_tokens is too large. This model supports at most 4096 completion tokens.';
  const tooHigh = { status: 400, body: { error: { message } } };
  const server = await modelServer({
    answer: right,
    respond: ({ body }) => (body.max_tokens > 4096 ? tooHigh : 'cut_off'),
  });
  const task = totalsTask(server, { maxAttempts: 5 });
  expect((await runFull(task, rows(1)[0])).history).toHaveLength(2);
  expect(summary(await shared.run(task, rows(1)))).toEqual(['in_review 2']);
});

describe('a verdict that passes', () => {
  test('reports its item as settled once', async () => {
    const server = await modelServer({ answer: (call) => (numberOf(call) === 2 ? wrong(call) : right(call)) });
    const run = await shared.run(totalsTask(server, { maxAttempts: 1 }), rows(3));
    expect(summary(run)).toEqual(['accepted 1', 'in_review 1', 'accepted 1']);
    const ofJob = shared.events.filter(({ job, id }) => job === run.job && id !== 'r2');
    expect(
      ofJob
        .filter(({ type }) => type === 'settled')
        .map(({ id }) => id)
        .sort(),
    ).toEqual(['r1', 'r3']);
  });

  test('does not accept an item that was cancelled while it was being judged', async () => {
    const server = await modelServer({ answer: right });
    const cancelling = async () => void (await shared.client.cancel(job));
    const job = await shared.submit(totalsTask(server, { validators: { cancelling } }), rows(1));
    await shared.finish(job);
    await until(() => shared.events.some((event) => event.job === job && event.type === 'verdict'));
    expect(summary(await shared.finish(job))).toEqual(['cancelled 1']);
  });
});
