import { expect, test } from 'vitest';
import { figuresOf } from '../../src/ledger/items/figures.js';
import { findItem } from '../../src/ledger/items/items.js';
import { transition } from '../../src/ledger/items/transitions.js';
import { decisionsOf } from '../../src/ledger/reviews/decisions.js';
import { claimOf, claimReview } from '../../src/ledger/reviews/review-claims.js';
import { reviewsOf } from '../../src/ledger/reviews/reviews.js';
import { deadlineOf, firstFreeItem } from '../../src/ledger/reviews/waiting.js';
import { commitOne, decide } from '../../src/review/decide.js';
import { JOB, onBothDatabases, opinionsIn, withJob } from './support.js';

const CORRECTION = { answer: '7', value: 7, corrects: true };
const issue = (rule) => ({ rule, path: [], message: rule });

onBothDatabases((place) => {
  async function desk() {
    const { ledger, read, run, job } = await withJob(await place(), undefined, {
      policy: {},
      review: { deadlineMs: 1 },
    });
    const item = (seq) => findItem(read, JOB, { seq });
    const change = async (seq, next) => run(transition, await item(seq), 'test', next);
    return {
      ...{ ledger, read, run, item, change, job: await job() },
      wait: (seq, reason, more = {}) =>
        change(seq, { status: 'in_review', review: { reason }, issues: [issue(reason)], ...more }),
      async send(seq, action, more = {}) {
        const { revision } = await item(seq);
        return commitOne(ledger, await job(), { seq, action, revision, by: 'ana', decisionId: `${revision}`, ...more });
      },
      story: async (seq) => (await reviewsOf(read, { job: JOB, seq })).map((each) => `${each.reason} ${each.outcome}`),
    };
  }

  test('an item has one review after another, and its opinions outlive a retry', async () => {
    const { read, wait, send, change, story, item } = await desk();
    await wait(1, 'exhausted');
    await send(1, 'retry');
    await wait(1, 'requested');
    await wait(1, 'audit');
    await send(1, 'approve', { checked: CORRECTION });
    await change(1, { status: 'pending', round: 3 });

    expect(await story(1)).toEqual(['exhausted retried', 'requested withdrawn', 'audit corrected']);
    expect((await item(1)).review).toBeNull();
    expect(await opinionsIn(read)).toMatchObject([
      { review: 1, reviewer: '"ana"', action: 'retry', value: null },
      { review: 3, action: 'approve', value: '7', answer: '"7"' },
    ]);
  });

  test.for(['approve', 'reject', 'retry'])('an undo of "%s" opens the very review again', async (action) => {
    const { read, wait, send, story, item } = await desk();
    await wait(1, 'disagreement', { passedAt: 2 });
    const { status, review, issues, passedAt } = await item(1);
    await send(1, action, action === 'approve' ? { checked: CORRECTION } : {});
    await send(1, 'undo');

    expect(await item(1)).toMatchObject({ status, review, issues, passedAt });
    expect([await story(1), await opinionsIn(read)]).toEqual([['disagreement null'], []]);
    expect(await send(1, 'undo')).toMatchObject({ applied: false, refusal: { code: 'stale' } });
  });

  test('no correction or rejection changes which attempts passed', async () => {
    const { read, wait, send } = await desk();
    for (const seq of [1, 2, 3]) await wait(seq, 'audit', { passedAt: 1 });
    await send(1, 'approve', { checked: { answer: 1, value: 1 } });
    await send(2, 'approve', { checked: CORRECTION });
    await send(3, 'reject');
    expect(await figuresOf(read, JOB)).toMatchObject({
      passedAtAttempt: [3],
      audit: { waiting: 0, right: 1, wrong: 2 },
    });
  });

  test("a validator's name is no reason for a review", async () => {
    const { job, wait, item } = await desk();
    await wait(1, 'exhausted', { issues: [issue('certificate')] });
    await wait(2, 'certificate');
    expect([deadlineOf(job, await item(1)), deadlineOf(job, await item(2))]).toEqual([expect.any(Number), null]);
  });

  test('a claim keeps others away from one review, and ends with it', async () => {
    const { read, run, wait, send, item } = await desk();
    const freeFor = async (by, after?) => (await firstFreeItem(read, JOB, by, { after })).seq;
    for (const seq of [1, 2]) await wait(seq, 'exhausted');
    await run(claimReview, await item(1), 1, { by: 'ben', until: Date.now() + 3_600_000 });
    await run(claimReview, await item(2), 1, { by: 'ben', until: Date.now() - 1 });
    expect([await freeFor('ana'), await freeFor('ben'), await freeFor('ben', 1)]).toEqual([2, 1, 2]);

    await send(1, 'reject');
    await send(1, 'undo');
    expect(await claimOf(read, await item(1))).toBeUndefined();
  });

  test('of decisions that share a commit, each has its own outcome, and the first about an item wins', async () => {
    const { ledger, read, job, wait, item } = await desk();
    for (const seq of [1, 2, 3]) await wait(seq, 'exhausted');
    const send = (seq, by, more = {}) =>
      commitOne(ledger, job, { seq, action: 'reject', revision: 2, by, decisionId: `${by}/${seq}`, ...more });
    expect(await Promise.all([send(1, 'ana'), send(2, 'ben'), send(1, 'cy'), send(1, 'ana')])).toMatchObject([
      { id: 'a', applied: true },
      { id: 'b', applied: true },
      { id: 'a', applied: false, refusal: { code: 'stale', winner: { by: 'ana' } } },
      { id: 'a', applied: true, repeated: true },
    ]);
    expect((await opinionsIn(read)).map(({ seq }) => seq)).toEqual([1, 2]);

    const othersUndo = send(1, 'di', { action: 'undo', revision: 3, ownOnly: true });
    const settled = await Promise.allSettled([send(3, 'ana'), othersUndo]);
    expect(settled).toMatchObject([
      { value: { applied: true } },
      { reason: { message: expect.stringContaining('Only a lead') } },
    ]);
    expect([(await item(1)).status, (await decisionsOf(read, await item(3))).length]).toEqual(['rejected', 1]);
  });

  test('a client forwards what it cannot check, and only a workflow records what was already stale', async () => {
    const { ledger, read, job, wait, item } = await desk();
    await wait(1, 'exhausted');
    const check = async () => ({ refusal: { code: 'no_task', message: 'No task.' } });
    const forward = async () => 'forwarded';
    const approve = async (revision, front) =>
      decide(ledger, job, await item(1), { action: 'approve', by: 'ana', revision, decisionId: `${revision}` }, front);

    expect(await approve(2, { check, forward })).toBe('forwarded');
    expect(await approve(1, { check, forward })).toMatchObject({ refusal: { code: 'stale' } });
    expect(await decisionsOf(read, await item(1))).toEqual([]);
    for (const revision of [1, 2]) await approve(revision, { check });
    expect((await decisionsOf(read, await item(1))).map(({ refusal }) => refusal.code)).toEqual(['stale', 'no_task']);
  });
});
