import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../../src/client/index.js';
import { RetryableFailure } from '../../../src/index.js';
import { findItem } from '../../../src/ledger/items/items.js';
import { transition } from '../../../src/ledger/items/transitions.js';
import { findJob } from '../../../src/ledger/jobs/jobs.js';
import { start } from '../../../worker/index.js';
import { open } from '../../ledger/support.js';
import { modelServer, project, until } from '../../support/cli.js';
import { callsByRow, right, rows, sharedWorker, totalsTask, wrong } from '../../support/totals.js';
import { gate } from '../chaos/support.js';

const shared = sharedWorker();
const GROUP = { rule: 'isPrinted', field: 'total' };
const ALL_TO_REVIEW = { maxAttempts: 1, pauseWhen: { exhausted: 1 } };

async function handlesOf(client, job) {
  const { workflow } = await client.temporal();
  const ids = (await client.review.list(job)).map(({ workflowId }) => workflowId);
  return {
    items: ids.map((id) => workflow.getHandle(id)),
    queue: workflow.getHandle(ids[0].replace(/item\/\d+$/, 'reviews')),
  };
}

/** Changes an item as `recheck` does, and sends no signal. */
async function change(name, id, status) {
  const ledger = await open({ dataDir: shared.dataDir });
  await ledger.write(async (db) => {
    const item = await findItem(db, (await findJob(db, { name })).key, { id });
    await transition(db, item, 'test', {
      status,
      issues: item.issues,
      review: status === 'in_review' ? { reason: 'exhausted' } : undefined,
    });
  });
}

test('waiting items have no workflows until their ids are handed out, and a deadline needs none', {
  tags: 'long',
}, async () => {
  const task = totalsTask(await modelServer({ answer: wrong }), { ...ALL_TO_REVIEW, review: { deadline: '1h' } });
  const { job } = await shared.run(task, rows(120));
  const { review } = shared.client;
  const { workflow } = await shared.client.temporal();
  const { workflowId } = await shared.client.show(job, 'r1');
  await review.decide(job, 'r2', { action: 'approve', by: 'ana', value: { total: 2 } });
  const listed = await review.list(job, { workflowIds: false });
  expect(listed.flatMap((item) => item.workflowId ?? [])).toEqual([workflowId]);
  for (const seq of [2, 3])
    await expect(workflow.getHandle(workflowId.replace(/1$/, seq)).describe()).rejects.toThrow(/not found/i);
  const outcome = await workflow
    .getHandle(workflowId)
    .executeUpdate('decide', { args: [{ action: 'reject', by: 'ben' }] });
  expect(outcome).toMatchObject({ applied: true });

  // One arrival with a shorter deadline moves the queue's timer, and all that are overdue go together.
  await shared.run({ ...task, review: { deadline: '1s' } }, rows(121), { job });
  await until(async () => (await shared.client.progress(job)).counts.failed === 119);
});

test('a client without the task has a worker check its approval, though the workflow was terminated', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(1));
  const client = await connect({ dataDir: shared.dataDir });
  onTestFinished(() => client.close());
  const approve = (total) => client.review.decide(job, 'r1', { action: 'approve', by: 'ana', value: { total } });
  expect((await approve(9)).refusal.code).toBe('rules');
  await (await handlesOf(client, job)).items[0].terminate();
  expect(await approve(1)).toEqual({ id: 'r1', applied: true, status: 'approved', revision: 3 });
});

test('approvals that a client without the task sends together share workflows, and each has its own outcome', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(60));
  const client = await connect({ dataDir: shared.dataDir });
  onTestFinished(() => client.close());
  const started = vi.spyOn((await client.temporal()).workflow, 'execute');
  const approve = (n, total = n) =>
    client.review.decide(job, `r${n}`, { action: 'approve', by: 'ana', value: { total } });
  const outcomes = await Promise.all([approve(1, 9), ...Array.from({ length: 59 }, (_, at) => approve(at + 2))]);

  expect(outcomes[0]).toMatchObject({ id: 'r1', applied: false, refusal: { code: 'rules' } });
  expect(outcomes.filter(({ id, applied }, at) => applied && id === `r${at + 1}`)).toHaveLength(59);
  expect((await client.status(job)).counts).toMatchObject({ approved: 59, in_review: 1 });
  expect(started).toHaveBeenCalledTimes(2);
  expect((await client.review.list(job, { workflowIds: false }))[0].workflowId).toBeNull();
});

test('an approval that no worker takes says so, and leaves its item waiting', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(1));
  const client = await connect({ dataDir: shared.dataDir });
  onTestFinished(() => client.close());
  const { workflow } = await client.temporal();
  const execute = workflow.execute.bind(workflow);
  const unserved = { taskQueue: 'nobody', workflowExecutionTimeout: 100 };
  vi.spyOn(workflow, 'execute').mockImplementation((type, options) => execute(type, { ...options, ...unserved }));

  const approval = client.review.decide(job, 'r1', { action: 'approve', by: 'ana', value: { total: 1 } });
  await expect(approval).rejects.toThrow('No worker has answered');
  expect((await client.status(job)).counts.in_review).toBe(1);
});

test('a review server runs retries and no bulk work, and a slow retry holds up no later one', {
  tags: 'long',
}, async () => {
  const slow = gate();
  const server = await modelServer({
    answer: (call) =>
      !call.feedback
        ? wrong(call)
        : call.feedback.includes('Slowly')
          ? slow.opened.then(() => right(call))
          : right(call),
  });
  const task = totalsTask(server, ALL_TO_REVIEW);
  const { dataDir } = project();
  const runner = await start({ dataDir, serve: 'nothing' });
  await runner.submit(task, rows(10), { sample: 3 });
  await runner.runJob('totals');
  await runner.close();
  const desk = await start({ dataDir, serve: 'reviews', tasks: [task] });
  onTestFinished(() => desk.close());
  onTestFinished(slow.open);
  await desk.client.submit(task, rows(10));

  const [first, ...later] = await desk.client.review.list('totals', { workflowIds: false });
  const retry = ({ id }, hint) => desk.client.review.decide('totals', id, { action: 'retry', by: 'ana', hint });
  await retry(first, 'Slowly.');
  await server.waitForCalls(4);
  for (const item of later) {
    await retry(item, 'Look again.');
    await desk.untilAtRest('totals', item.id);
  }
  slow.open();
  await desk.untilAtRest('totals', first.id);
  expect([(await desk.client.progress('totals')).counts, server.calls.length]).toMatchObject([
    { accepted: 3, pending: 7 },
    6,
  ]);
});

test('the queue hears of each arrival and departure, in signals that they share', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(40));
  const { items, queue } = await handlesOf(shared.client, job);
  const { events } = await queue.fetchHistory();
  const signals = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []);
  expect(signals.flatMap(({ input }) => input.payloads)).toHaveLength(40);
  expect(signals.length).toBeLessThan(40);

  const decision = { action: 'reject', by: 'ana', reason: 'Wrong till' };
  expect(await shared.client.review.decideGroup(job, GROUP, decision)).toEqual({ applied: 40, refused: 0, claimed: 0 });
  expect((await shared.client.show(job, 'r40')).decisions).toMatchObject([{ ...decision, revision: 2, applied: true }]);
  for (const item of items) expect(await item.result()).toMatchObject({ status: 'rejected', decidedBy: 'ana' });
  const { count, latest, received } = await queue.query('queue');
  expect([count, latest, received]).toEqual([0, [], { enqueue: 40, resolved: 40 }]);
});

test('a group is retried in lanes, and an item whose call has not begun can be taken back and decided', async () => {
  const retries = gate();
  const server = await modelServer({
    answer: (call) => (call.feedback ? retries.opened.then(() => right(call)) : wrong(call)),
  });
  onTestFinished(retries.open);
  const { job } = await shared.run(totalsTask(server, { ...ALL_TO_REVIEW, concurrency: 2 }), rows(30));
  const { review } = shared.client;

  await review.decideGroup(job, GROUP, { action: 'retry', by: 'ana', hint: 'Look again.' });
  await server.waitForCalls(32);
  await review.undo(job, 'r30', { by: 'ana' });
  expect(await review.decide(job, 'r30', { action: 'reject', by: 'ben' })).toMatchObject({ applied: true });

  retries.open();
  expect((await shared.finish(job)).status.counts).toMatchObject({ accepted: 29, rejected: 1 });
  expect(callsByRow(server)).toEqual(Object.fromEntries(rows(30).map(({ id }) => [id, id === 'r30' ? 1 : 2])));
});

test('an approval that is being checked loses to a group decision, and is told whose', async () => {
  const [begun, checked] = [gate(), gate()];
  const isRight = ({ total }) => {
    if (total < 0) throw new RetryableFailure('Wrong.');
    begun.open();
    return checked.opened;
  };
  const task = totalsTask(await modelServer({ answer: wrong }), { ...ALL_TO_REVIEW, validators: { isRight } });
  const { job } = await shared.run(task, rows(1));
  const { review } = shared.client;
  const approval = review.decide(job, 'r1', { action: 'approve', by: 'ben', value: { total: 1 } });
  await begun.opened;
  await review.decideGroup(job, { rule: 'isRight', field: '' }, { action: 'reject', by: 'ana' });
  checked.open();
  expect(await approval).toMatchObject({ applied: false, status: 'rejected', refusal: { winner: { by: 'ana' } } });
});

test('a group decision applies once, to the items that its reviewer saw, and can be taken back', async () => {
  const server = await modelServer({ answer: wrong });
  const task = totalsTask(server, ALL_TO_REVIEW);
  const { job } = await shared.run(task, rows(3));
  const { review } = shared.client;
  const [seen] = await review.groups(job);
  await shared.run(task, rows(4), { job });

  const retry = { action: 'retry', by: 'ana', decisionId: 'again' };
  expect(await review.decideGroup(job, seen, retry)).toMatchObject({ applied: 3 });
  expect((await shared.finish(job)).status.counts.in_review).toBe(4);
  expect(await review.decideGroup(job, seen, retry)).toMatchObject({ applied: 3 });
  expect(await review.decideGroup(job, seen, { ...retry, decisionId: 'stale' })).toMatchObject({ applied: 0 });
  await shared.finish(job);
  expect(callsByRow(server)).toEqual({ r1: 2, r2: 2, r3: 2, r4: 1 });

  await review.decideGroup(job, GROUP, { action: 'reject', by: 'ana', decisionId: 'slip' });
  await review.undo(job, 'r1', { by: 'ben' });
  await review.decide(job, 'r1', { action: 'approve', by: 'ben', value: { total: 1 } });
  expect(await review.undoGroup(job, { of: 'slip', by: 'ana' })).toEqual({ applied: 3, refused: 1, claimed: 0 });
  expect(await review.undoGroup(job, { of: 'slip', by: 'ana' })).toEqual({ applied: 3, refused: 1, claimed: 0 });
  expect((await shared.finish(job)).status.counts).toMatchObject({ approved: 1, in_review: 3 });
  expect(await review.groups(job)).toMatchObject([{ ...GROUP, count: 3 }]);
  await expect(review.undoGroup(job, { of: 'none', by: 'ana' })).rejects.toThrow('no decision with the id "none"');
});

test('a repeated group decision takes neither an item that was claimed, nor one that has come since', async () => {
  const task = totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW);
  const { job } = await shared.run(task, rows(2));
  const { review } = shared.client;
  const reject = () => review.decideGroup(job, GROUP, { action: 'reject', by: 'ana', decisionId: 'once' });
  await review.claim(job, 'r2', { by: 'ben' });
  expect(await reject()).toEqual({ applied: 1, refused: 0, claimed: 1 });

  await review.release(job, 'r2', { by: 'ben' });
  await shared.run(task, rows(3), { job });
  expect(await reject()).toEqual({ applied: 1, refused: 0, claimed: 1 });
  expect((await review.list(job)).map(({ id }) => id)).toEqual(['r2', 'r3']);
  expect(await review.undoGroup(job, { of: 'once', by: 'ana' })).toEqual({ applied: 1, refused: 0, claimed: 0 });
});

test('audits cannot be decided as a group, which would count answers that nobody saw as wrong', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: right }), { review: { audit: 1 } }), rows(2));
  const [group] = await shared.client.review.groups(job);
  const deciding = shared.client.review.decideGroup(job, group, { action: 'reject', by: 'ana' });
  await expect(deciding).rejects.toThrow('Audits are decided one at a time');
  expect((await shared.client.status(job)).audit).toMatchObject({ waiting: 2, checked: 0 });
});

test('a signal with no revision is about the present one, though the workflow has yet to hear of it', async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(1));
  const { items } = await handlesOf(shared.client, job);
  await until(async () => {
    const { events } = await items[0].fetchHistory();
    const hasRead = events.some((event) => event.activityTaskCompletedEventAttributes);
    return hasRead && events.at(-1).workflowTaskCompletedEventAttributes;
  });
  await change(job, 'r1', 'in_review');
  await items[0].signal('decide', { action: 'reject', by: 'ana' });
  const decision = await until(async () => (await shared.client.show(job, 'r1')).decisions[0]);
  expect(decision).toMatchObject({ applied: true, revision: 3 });
});

test('a decision with no revision that comes during a round is refused, and not kept for its answer', async () => {
  const round = gate();
  const server = await modelServer({
    answer: (call) => (call.feedback ? round.opened.then(() => wrong(call)) : wrong(call)),
  });
  onTestFinished(round.open);
  const { job } = await shared.run(totalsTask(server, ALL_TO_REVIEW), rows(1));
  const [item] = (await handlesOf(shared.client, job)).items;
  await item.signal('decide', { action: 'retry', by: 'ana', hint: 'Look again.' });
  await server.waitForCalls(2);

  await item.signal('sync');
  const outcome = await item.executeUpdate('decide', { args: [{ action: 'reject', by: 'ben' }] });
  expect(outcome).toMatchObject({ applied: false, refusal: { winner: { by: 'ana' } } });
  round.open();
  expect((await shared.finish(job)).status.counts.in_review).toBe(1);
});

test('a second workflow that reads a closed item leaves the first its signal', async () => {
  const task = totalsTask(await modelServer({ answer: wrong }), { ...ALL_TO_REVIEW, name: 'alone' });
  await shared.worker.submit(task, rows(1), { job: 'unrelated' });
  await shared.worker.serveTask(task);
  const item = { task: 'alone', id: 'x', input: { text: 'Total 1' } };
  const first = await shared.client.startItem(item);
  const { workflow } = await shared.client.temporal();
  await until(async () => (await workflow.getHandle(first.workflowId).query('conversation'))?.status === 'in_review');

  await change('alone', 'x', 'rejected');
  const { taskQueue } = await workflow.getHandle(first.workflowId).describe();
  const second = await workflow.execute('item', { workflowId: 'second', taskQueue, args: [item] });
  expect([second.status, (await first.result()).status]).toEqual(['rejected', 'rejected']);
});

test('an item started alone that passes takes three activities, and the last of them can be run again', async () => {
  const server = await modelServer({ answer: right });
  const task = totalsTask(server, { name: 'quick' });
  await shared.worker.submit(task, rows(1), { job: 'beside' });
  await shared.worker.serveTask(task);
  const { workflowId, result } = await shared.client.startItem({ task: 'quick', input: { text: 'Total 1' } });
  const accepted = { status: 'accepted', value: { total: 1 }, attempts: 1 };
  expect(await result()).toMatchObject(accepted);

  const { workflow, workflowService, options } = await shared.client.temporal();
  const { events } = await workflow.getHandle(workflowId).fetchHistory();
  const scheduled = events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
  const named = (name) => scheduled.filter(({ activityType }) => activityType.name === `amends.${name}`);
  expect(['admit', 'invoke', 'validate', 'settle'].map((name) => named(name).length)).toEqual([1, 1, 1, 0]);
  // It reads the ledger again only if it is told to, as by a worker's sweep.
  const signals = events.filter((event) => event.workflowExecutionSignaledEventAttributes);
  expect(named('syncItem').length).toBeLessThanOrEqual(signals.length);

  // As if the worker had died between ending the round and telling Temporal.
  const { runId } = await workflowService.resetWorkflowExecution({
    namespace: options.namespace,
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: named('validate')[0].workflowTaskCompletedEventId,
    requestId: 'again',
  });
  expect(await workflow.getHandle(workflowId, runId).result()).toMatchObject(accepted);
  expect(callsByRow(server).r1).toBe(1);
});

test('purging a job whose signals are still being sent leaves no workflow', { tags: 'long' }, async () => {
  const { job } = await shared.run(totalsTask(await modelServer({ answer: wrong }), ALL_TO_REVIEW), rows(30));
  const { items } = await handlesOf(shared.client, job);
  await shared.client.review.decideGroup(job, GROUP, { action: 'reject', by: 'ana' });
  await shared.client.purge(job);
  const fates = await Promise.all(items.map((item) => item.describe().catch(({ name }) => name)));
  expect(fates).toEqual(Array(30).fill('WorkflowNotFoundError'));
});
