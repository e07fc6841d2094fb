import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NeedsReview } from '../../../src/index.js';
import { modelServer, until } from '../../support/cli.js';
import { numberOf, right, rows, sharedWorker, totalsTask, wrong } from '../../support/totals.js';

const shared = sharedWorker();

async function waiting(count, more = {}, answer = wrong) {
  const server = await modelServer({ answer });
  const { job } = await shared.run(totalsTask(server, { maxAttempts: 1, ...more }), rows(count));
  return { job, server, review: shared.client.review, show: (id) => shared.client.show(job, id) };
}

async function handles(job, id) {
  const { workflow } = await shared.client.temporal();
  const { workflowId } = await shared.client.show(job, id);
  return {
    item: workflow.getHandle(workflowId),
    queue: workflow.getHandle(workflowId.replace(/item\/\d+$/, 'reviews')),
  };
}

test('a waiting item holds its conversation and attempts, and has signalled the queue', async () => {
  const { job, review } = await waiting(2, { maxAttempts: 2 });
  const { item, queue } = await handles(job, 'r1');

  expect(await item.query('conversation')).toMatchObject({
    id: 'r1',
    status: 'in_review',
    conversation: [
      { role: 'user', ref: 'prompt' },
      { role: 'assistant', text: '{"total":-1}' },
      { role: 'user', text: expect.stringContaining('Copy it.') },
      { role: 'assistant', text: '{"total":-2}' },
      { role: 'user' },
    ],
    attempts: [{ number: 1, verdict: { issues: [{ rule: 'isPrinted', path: ['total'] }] } }, { number: 2 }],
  });
  expect(await queue.query('queue')).toMatchObject({ count: 2, received: { enqueue: 2, resolved: 0 } });

  await review.decide(job, 'r1', { action: 'reject', by: 'ana' });
  expect(await item.result()).toMatchObject({ id: 'r1', status: 'rejected', decidedBy: 'ana' });
  expect(await queue.query('queue')).toMatchObject({ count: 1, latest: [{ id: 'r2' }], received: { resolved: 1 } });
});

describe('decisions', () => {
  test('of racing decisions exactly one applies, and the others are told whose', async () => {
    const { job, review, show } = await waiting(1);
    const names = ['ana', 'ben', 'cy', 'di'];
    const outcomes = await Promise.all(
      names.map((by, at) =>
        review.decide(job, 'r1', {
          by,
          revision: 2,
          ...(at % 2 ? { action: 'reject' } : { action: 'approve', value: { total: 1 } }),
        }),
      ),
    );
    const { decidedBy, revision } = await show('r1');
    expect(outcomes.map(({ applied, refusal }) => (applied ? 'won' : refusal.winner.by))).toEqual(
      names.map((by) => (by === decidedBy ? 'won' : decidedBy)),
    );
    expect(revision).toBe(3);
  });

  test('a repeated or stale decision changes nothing, though the item waits again', async () => {
    const { job, review, server, show } = await waiting(1);
    const retry = { action: 'retry', by: 'ana', revision: 2, decisionId: 'once' };
    await review.decide(job, 'r1', retry);
    await shared.worker.untilAtRest(job, 'r1');

    expect(await review.decide(job, 'r1', retry)).toMatchObject({ applied: true, repeated: true });
    const { item } = await handles(job, 'r1');
    await item.signal('decide', retry);
    await item.signal('decide', { action: 'reject', by: 'ben', revision: 2 });
    await until(async () => (await show('r1')).decisions.length === 2);
    expect(await show('r1')).toMatchObject({
      status: 'in_review',
      revision: 4,
      decisions: [{ applied: true }, { by: 'ben', applied: false }],
    });
    expect(server.calls).toHaveLength(2);
  });

  test('a reason overrides a rule and is recorded, but never the schema', async () => {
    const { job, review, show } = await waiting(1);
    const approve = (value, reason) => review.decide(job, 'r1', { action: 'approve', by: 'ana', value, reason });
    expect((await approve({ total: 'nine' }, 'Trust me')).refusal.code).toBe('schema');
    expect((await approve({ total: 9 }, ' ')).refusal.code).toBe('rules');
    expect(await approve({ total: 9 }, 'The tip is handwritten')).toMatchObject({
      applied: true,
      overrode: [{ rule: 'isPrinted' }],
    });
    expect(await show('r1')).toMatchObject({
      status: 'approved',
      value: { total: 9 },
      issues: [{ rule: 'isPrinted' }],
    });
    expect((await show('r1')).decisions.at(-1)).toMatchObject({ by: 'ana', reason: 'The tip is handwritten' });
  });

  test('an item that only asked for a person is approved with no reason', async () => {
    const isLarge = () => {
      throw new NeedsReview('Large totals need a person.');
    };
    const { job, review, server } = await waiting(1, { maxAttempts: 3, validators: { isLarge } }, right);
    expect(await review.decide(job, 'r1', { action: 'approve', by: 'ana' })).toEqual({
      id: 'r1',
      applied: true,
      status: 'approved',
      revision: 3,
    });
    expect(server.calls).toHaveLength(1);
  });

  test('a decision can be taken back, once, and the item decided anew', async () => {
    const { job, review, show } = await waiting(1);
    const { revision } = await review.decide(job, 'r1', { action: 'approve', by: 'ana', value: { total: 1 } });
    expect(await review.undo(job, 'r1', { by: 'ana', revision })).toMatchObject({ applied: true });
    expect(await review.undo(job, 'r1', { by: 'ana' })).toMatchObject({ applied: false });
    expect(await show('r1')).toMatchObject({
      status: 'in_review',
      value: null,
      decidedBy: null,
      draft: { value: { total: 1 } },
    });
    expect(await review.decide(job, 'r1', { action: 'reject', by: 'ben' })).toMatchObject({
      applied: true,
      status: 'rejected',
    });
  });

  test('a client checks a draft by the task, and records nothing', async () => {
    const { job, review, server, show } = await waiting(1);
    const check = (value) => review.check(job, 'r1', value, { task: totalsTask(server) });
    expect(await check({ total: 1 })).toEqual({ fitsSchema: true, issues: [] });
    expect(await check({ total: 9 })).toMatchObject({ fitsSchema: true, issues: [{ rule: 'isPrinted' }] });
    expect(await check({})).toMatchObject({ fitsSchema: false });
    await expect(review.check(job, 'r1', {})).rejects.toThrow('did not come from a task file');
    expect(await show('r1')).toMatchObject({ revision: 2, decisions: [] });
  });

  test('claims keep reviewers apart until they expire, and a group action respects them', async () => {
    const answer = (call) =>
      call.feedback?.includes('Look again') ? right(call) : numberOf(call) === 4 ? {} : wrong(call);
    const { job, review } = await waiting(4, {}, answer);
    const [group, other] = await review.groups(job);
    expect([group, other]).toMatchObject([
      { rule: 'isPrinted', field: 'total', count: 3 },
      { rule: 'schema', field: 'total', count: 1 },
    ]);

    expect((await review.next(job, { by: 'ana' })).id).toBe('r1');
    expect((await review.next(job, { by: 'ben', forMs: 0 })).id).toBe('r2');
    expect((await review.next(job, { by: 'cy' })).id).toBe('r2');
    expect((await review.claim(job, 'r1', { by: 'cy' })).claim.by).toBe('ana');

    const outcome = await review.decideGroup(job, group, { action: 'retry', by: 'cy', hint: 'Look again.' });
    expect(outcome).toEqual({ applied: 2, refused: 0, claimed: 1 });
    expect((await shared.finish(job)).results.map(({ status }) => status)).toEqual([
      'in_review',
      'accepted',
      'accepted',
      'in_review',
    ]);
  });
});

describe('policy', () => {
  test.each([
    [undefined, { status: 'failed', value: null }],
    [{ default: { total: 0 } }, { status: 'defaulted', value: { total: 0 } }],
  ])('at its deadline an item takes %o', async (onDeadline, expected) => {
    const { job } = await waiting(1, { review: { deadline: '1s', onDeadline } });
    const result = await (await handles(job, 'r1')).item.result();
    expect(result).toMatchObject({ ...expected, issues: [{ rule: 'isPrinted' }, { rule: 'review_deadline' }] });
  });

  test('a deadline holds for an item whose workflow is gone', async () => {
    const { job, server, show } = await waiting(1, { review: { deadline: '1h' } });
    await (await handles(job, 'r1')).item.terminate();
    await shared.submit(totalsTask(server, { maxAttempts: 1, review: { deadline: 1 } }), rows(1), { job });
    await until(async () => (await shared.client.progress(job)).counts.failed === 1);
    expect((await show('r1')).issues.at(-1).rule).toBe('review_deadline');
  });

  test('a share of accepted items is audited, which gives an error rate', async () => {
    const { job, review } = await waiting(40, { review: { audit: 0.2 } }, right);
    const drawn = await review.list(job);
    expect(drawn.length).toBeGreaterThan(3);
    expect(drawn.length).toBeLessThan(16);
    expect(drawn[0]).toMatchObject({ audit: true, issues: [{ rule: 'audit' }] });

    for (const [at, { id }] of drawn.slice(0, 4).entries())
      await review.decide(job, id, { action: at === 0 ? 'reject' : 'approve', by: 'ana' });
    const { audit } = await shared.client.status(job);
    expect(audit).toMatchObject({ waiting: drawn.length - 4, checked: 4, wrong: 1, errorRate: 0.25 });
    expect(audit.interval).toEqual([expect.closeTo(0.0456, 3), expect.closeTo(0.6994, 3)]);
  });

  test('the webhook is signed, coalesced and retried', async () => {
    const notices = [];
    const receiver = createServer(async (request, response) => {
      notices.push({ headers: request.headers, body: await text(request) });
      response.writeHead(notices.length === 1 ? 503 : 204).end();
    }).listen(0, '127.0.0.1');
    await once(receiver, 'listening');
    onTestFinished(() => void receiver.close().closeAllConnections());

    await waiting(12, {
      review: { webhook: { url: `http://127.0.0.1:${receiver.address().port}/`, secret: 'shh', every: '1h' } },
    });

    const delivered = () => notices.slice(1).map(({ body }) => JSON.parse(body));
    await until(() => delivered().reduce((sum, { arrived }) => sum + arrived, 0) === 12);
    expect(delivered().length).toBeLessThanOrEqual(2);
    expect(delivered().at(-1)).toMatchObject({ type: 'review.waiting', waiting: 12 });
    expect(notices[1].headers['webhook-id']).toBe(notices[0].headers['webhook-id']);
    for (const { headers, body } of notices) {
      const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
      expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'shh').update(signed).digest('base64')}`);
    }
  });
});

test('the queue rolls over without losing a signal, and its state stays bounded', { tags: 'long' }, async () => {
  const { job } = await waiting(1);
  const { taskQueue } = await (await handles(job, 'r1')).queue.describe();
  const { workflow } = await shared.client.temporal();
  const queue = await workflow.start('reviewQueue', {
    workflowId: 'rolling',
    taskQueue,
    args: [{ job: 'none', rolloverAt: 20 }],
  });

  const event = (n) => ({ id: `r${n}`, revision: 2, waiting: n, at: n });
  const sender = async (first) => {
    for (let n = first; n <= 200; n += 4) await queue.signal('enqueue', event(n), event(n + 200));
  };
  await Promise.all([1, 2, 3, 4].map(sender));
  await queue.signal('enqueue', 'malformed', event(401));

  const state = await queue.query('queue');
  expect([state.count, state.received.enqueue, state.latest.length]).toEqual([401, 401, 20]);
  await until(async () => (await queue.describe()).runId !== queue.firstExecutionRunId);
});
