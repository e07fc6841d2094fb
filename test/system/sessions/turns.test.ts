import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { defineSession, defineTool, NeedsReview, RetryableFailure, run, TerminalFailure } from '../../../src/index.js';
import { start } from '../../../worker/index.js';
import { until } from '../../support/cli.js';
import { gate } from '../chaos/support.js';
import { byTurn, calls, sharedWorker, toolResults } from './support.js';

const plans = {};
const ran = [];
const slow = gate();
const BIG = 'é'.repeat(1_100_000);

const tools = {
  add: defineTool({
    parameters: z.object({ item: z.string() }),
    async execute({ item }, { state, sessionId, idempotencyKey }) {
      ran.push({ sessionId, idempotencyKey });
      const before = state.items;
      await (item === 'slow' ? slow.opened : tick());
      state.items = [...before, item];
      if (item === 'stone') throw new RetryableFailure('A stone is no food.', { feedback: 'Add food too.' });
      if (item === 'poison') throw new TerminalFailure('No poison.');
      if (item === 'bug') throw new Error('password=hunter2');
      if (item === 'map') state.index = new Map();
      return { count: state.items.length };
    },
  }),
  pay: defineTool({
    parameters: { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] },
    before({ amount }) {
      if (amount < 0) throw new RetryableFailure('An amount must be positive.');
      if (amount > 100) throw new NeedsReview('Over 100.');
    },
    execute({ amount }, { state, approval }) {
      state.items.push(`paid ${amount}`);
      if (amount === 13 && !approval) throw new NeedsReview('Unlucky.');
      return `Paid ${amount}${approval ? ` for ${approval.by}` : ''}.`;
    },
    after({ amount }, { result }) {
      if (amount === 7) throw new NeedsReview(`Check this: ${result}`);
    },
  }),
  hang: defineTool({
    execute: (_args, { signal }) => new Promise(() => signal.addEventListener('abort', () => ran.push('aborted'))),
  }),
  hoard: defineTool({
    execute(_args, { state }) {
      state.hoard = BIG;
      return BIG;
    },
  }),
};

const TOO_LONG = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } };
const overflows = ({ messages }) => messages.length > 6 && messages.some(({ content }) => content === 'narrow');

const shared = sharedWorker({ respond: (call) => (overflows(call) ? TOO_LONG : byTurn(plans)(call)) }, (model) => {
  const base = { ...model, state: { items: [] }, tools };
  const instructions = ({ items }) => `The list has ${items.length}.`;
  return {
    onEvent: () => {},
    tasks: [
      defineSession({ ...base, name: 'shop', instructions, maxSteps: 4, memory: { turns: 2 } }),
      defineSession({ ...base, name: 'hasty', timeout: '2s' }),
      defineSession({ ...base, name: 'thrifty', budget: 0, prices: { input: 1, output: 1 } }),
    ],
  };
});

/** Sends a turn that the simulated model answers by `plan`. */
function send(sessionId, plan, options) {
  const text = `Turn of ${sessionId}: ${JSON.stringify(plan).length}`;
  plans[text] = plan;
  return shared.client.session('shop', sessionId).send(text, options);
}
const lastCall = () => shared.server.calls.at(-1);
const add = (item) => ['add', { item }];
const pay = (amount) => ['pay', { amount }];

test('parallel calls each get a result, lose no change of state, and have keys of their own', async () => {
  const turn = await send('parallel', [calls(add('a'), add('b'), add('c')), { text: 'Three.' }]);
  expect(turn).toMatchObject({ id: 'parallel:1', status: 'completed', text: 'Three.', steps: 2, issues: [] });
  expect(turn.state).toEqual({ items: ['a', 'b', 'c'] });
  expect(toolResults(lastCall())).toEqual(['{"count":1}', '{"count":2}', '{"count":3}']);
  expect(new Set(ran.filter((each) => each.sessionId === 'parallel').map((each) => each.idempotencyKey)).size).toBe(3);
});

test('a retryable failure, a wrong tool and bad arguments are feedback, and changed state stays', async () => {
  const turn = await send('feedback', [calls(add('stone'), pay(-1), ['fly'], add([1, 2]), ['add', '{"item": ??'])]);
  expect(turn).toMatchObject({ status: 'completed', state: { items: ['stone'] } });
  expect(toolResults(lastCall())).toEqual([
    'A stone is no food. Add food too.',
    'An amount must be positive.',
    'There is no tool "fly". The tools are: add, pay, hang, hoard.',
    expect.stringContaining('item (you gave [1,2])'),
    expect.stringContaining('JSON'),
  ]);
});

test('a terminal failure stops the turn, and the next turn has a result for every call', async () => {
  const turn = await send('terminal', [calls(add('poison'), add('never'))]);
  expect(turn).toMatchObject({ status: 'stopped', steps: 1, state: { items: ['poison'] } });
  expect(turn.issues).toMatchObject([{ rule: 'add', message: 'No poison.' }]);
  expect(await send('terminal', [])).toMatchObject({ id: 'terminal:2', status: 'completed' });
  expect(toolResults(lastCall())).toEqual(['No poison.', 'Not run.']);
});

test('a bug fails the turn, changes no state, and is never shown to the model', async () => {
  const turn = await send('bug', [calls(add('a'), add('bug'))]);
  expect(turn).toMatchObject({ status: 'failed', state: { items: ['a'] } });
  expect(turn.issues).toMatchObject([{ rule: 'task_error', stack: expect.stringContaining('turns.test.ts') }]);
  const next = await send('bug', [calls(add('map'))]);
  expect(next.issues[0].message).toContain('state.index is an instance of Map');
  expect(next.state).toEqual({ items: ['a'] });
  expect(JSON.stringify(lastCall().body)).not.toContain('hunter2');
});

test('steps are capped, and a reply that was cut off runs no tool', async () => {
  const cutOff = { ...calls(add('half')), finish: 'length' };
  const turn = await send('endless', [cutOff, ...Array(9).fill(calls(add('x')))]);
  expect(turn).toMatchObject({ status: 'max_steps', steps: 4, state: { items: ['x', 'x', 'x'] } });
});

test('a step that overflows the window drops the oldest turns, and keeps all of its own', async () => {
  const session = shared.client.session('shop', 'narrow');
  plans.narrow = [calls(add('a'))];
  for (const text of ['first', 'second']) await session.send(text);
  expect(await session.send('narrow')).toMatchObject({ status: 'completed', state: { items: ['a'] } });
  expect(lastCall().messages.flatMap(({ role, content }) => (role === 'user' ? content : []))).toEqual([
    'second',
    'narrow',
  ]);
  expect(toolResults(lastCall())).toEqual(['{"count":1}']);
});

test('turns run in order and once each, and the model sees only the latest', async () => {
  const session = shared.client.session('shop', 'memory');
  expect(await session.state()).toBeUndefined();
  const texts = ['one', 'two', 'three', 'four'];
  for (const text of texts) plans[text] = [calls(add(text))];
  const turns = await Promise.all([...texts, 'one'].map((text) => session.send(text, { turnId: text })));

  expect(turns.map(({ state }) => state.items.join())).toEqual([
    'one',
    'one,two',
    'one,two,three',
    'one,two,three,four',
    'one',
  ]);
  const said = (role) => lastCall().messages.flatMap((each) => (each.role === role ? each.content : []));
  expect(said('user')).toEqual(['two', 'three', 'four']);
  expect(said('system')).toEqual(['The list has 3.']);
  expect(await session.send('one', { turnId: 'one' })).toEqual(turns[0]);
  expect(await session.state()).toEqual({ items: texts });
  expect(await session.conversation()).toHaveLength(16);
  expect((await session.conversation({ turns: 1 })).map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'tool',
    'assistant',
  ]);
  await expect(session.send('other', { turnId: 'one' })).rejects.toThrow('was sent before with other text');
});

test('a session outlives its workflow, and megabytes of text, result and state stay out of Temporal', async () => {
  plans[BIG] = [calls(['hoard'])];
  const session = shared.client.session('shop', 'big');
  expect((await session.send(BIG)).status).toBe('completed');
  expect(toolResults(lastCall())[0]).toHaveLength(100_000);

  const temporal = await shared.client.temporal();
  const { workflowId } = await shared.client.show('shop', 'big:1');
  for (const id of [workflowId, workflowId.replace('/turn/1', '')]) {
    const handle = temporal.workflow.getHandle(id);
    await handle.result();
    expect((await handle.describe()).historySize).toBeLessThan(100_000);
    await temporal.workflowService.deleteWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: id },
    });
  }
  const next = await session.send('Still there?');
  expect(next.state.hoard === BIG).toBe(true);
  expect(lastCall().messages.map(({ role }) => role)).toEqual(['system', 'user']);
});

describe('a held call', () => {
  const decide = (id, decision) => shared.client.review.decide('shop', id, { by: 'reviewer', ...decision });
  const waiting = { turnId: 't', wait: true };

  test('holds the calls and turns after it, and runs with the arguments that a reviewer approves', async () => {
    const plan = [calls(add('a'), pay(500), add('b'))];
    const held = await send('held', plan, { turnId: 't' });
    expect(held).toMatchObject({
      status: 'in_review',
      state: { items: ['a'] },
      issues: [{ rule: 'pay', message: 'Over 100.' }],
    });
    expect(await shared.client.review.list('shop')).toMatchObject([{ id: 'held:1', session: true }]);
    expect((await shared.client.show('shop', 'held:1')).draft.value).toEqual({ amount: 500 });
    expect((await send('held', [calls(add('c'))], { turnId: 'next' })).status).toBe('queued');

    expect((await decide('held:1', { action: 'approve', value: { amount: 'all' } })).refusal.code).toBe('schema');
    expect((await decide('held:1', { action: 'approve', value: { amount: 200 } })).applied).toBe(true);
    expect(await send('held', plan, waiting)).toMatchObject({ status: 'completed', steps: 2 });
    const next = await send('held', [calls(add('c'))], { turnId: 'next' });
    expect(next.state.items).toEqual(['a', 'paid 200', 'b', 'c']);
    expect(toolResults(lastCall())[1]).toBe('Paid 200 for reviewer.');
    await expect(shared.client.review.undo('shop', 'held:1', { by: 'reviewer' })).rejects.toThrow('is a session');
  });

  test('takes one decision each: by signal, by rejection of its group, by a hint, and after the tool has run', async () => {
    const plan = [calls(pay(13), pay(101)), calls(pay(102), pay(7))];
    const heldFor = (message) =>
      until(async () => {
        const turn = await send('each', plan, { turnId: 't' });
        return turn.status === 'in_review' && turn.issues[0].message === message && turn;
      });
    expect((await heldFor('Unlucky.')).state.items).toEqual([]);
    const { workflowId } = await shared.client.show('shop', 'each:1');
    await (await shared.client.temporal()).workflow
      .getHandle(workflowId)
      .signal('decide', { action: 'approve', by: 'signal' });
    await heldFor('Over 100.');
    const [group] = await shared.client.review.groups('shop');
    await shared.client.review.decideGroup('shop', group, { action: 'reject', by: 'reviewer', reason: 'Too dear.' });
    await heldFor('Over 100.');
    await decide('each:1', { action: 'retry', hint: 'Pay 7.' });
    await heldFor('Check this: Paid 7.');
    expect((await decide('each:1', { action: 'approve', value: { amount: 8 } })).refusal.message).toContain('has run');
    await decide('each:1', { action: 'approve' });

    expect(await send('each', plan, waiting)).toMatchObject({
      status: 'completed',
      steps: 3,
      state: { items: ['paid 13', 'paid 7'] },
    });
    expect(toolResults(lastCall())).toEqual([
      'Paid 13 for signal.',
      'A reviewer refused this call. Too dear.',
      'A reviewer sent this call back. Pay 7.',
      'Paid 7.',
    ]);
  });

  test('is decided through a process that lacks the session, which leaves the turn to the one that has it', async () => {
    const plan = [calls(pay(500))];
    await send('elsewhere', plan, { turnId: 't' });
    const warnings = [];
    const onEvent = ({ message }) => warnings.push(message);
    const desk = await start({ dataDir: shared.dataDir, ledgerUrl: '', serve: 'reviews', onEvent });
    onTestFinished(() => desk.close());
    await desk.serveReviews('shop');

    await desk.client.review.decide('shop', 'elsewhere:1', {
      action: 'approve',
      by: 'reviewer',
      value: { amount: 300 },
    });
    expect((await send('elsewhere', plan, waiting)).state.items).toEqual(['paid 300']);
    expect(warnings).toEqual([expect.stringContaining('left to a worker that can run it')]);
  });

  test('can be cancelled, and the session goes on', async () => {
    await send('cancel', [calls(pay(500))], { turnId: 't' });
    const { workflowId } = await shared.client.show('shop', 'cancel:1');
    await (await shared.client.temporal()).workflow.getHandle(workflowId).cancel();
    expect((await send('cancel', [calls(pay(500))], waiting)).status).toBe('cancelled');
    expect(await send('cancel', [])).toMatchObject({ status: 'completed', state: { items: [] } });
  });
});

test('the turn after a cancelled one waits for the tool that was running, and has its change to the state', async () => {
  const cancelled = send('late', [calls(add('slow'), add('never'))]);
  await until(() => ran.some(({ sessionId }) => sessionId === 'late'));
  const turn = (await shared.client.temporal()).workflow.getHandle(
    (await shared.client.show('shop', 'late:1')).workflowId,
  );
  await turn.cancel();
  expect((await cancelled).status).toBe('cancelled');
  const next = send('late', [calls(add('next'))], { wait: true });
  await turn.query('conversation');
  expect((await turn.describe()).raw.pendingActivities).toMatchObject([{ activityType: { name: 'amends.runTool' } }]);
  slow.open();
  expect((await next).state.items).toEqual(['slow', 'next']);
});

test('a budget pauses a turn before its call, a resume finishes it, and a purge forgets it', async () => {
  const { client, server } = shared;
  const session = client.session('thrifty', 'x');
  const before = server.calls.length;
  expect(await session.send('Hello.', { turnId: 't' })).toMatchObject({
    status: 'paused',
    issues: [{ rule: 'budget' }],
  });
  expect(server.calls).toHaveLength(before);

  const task = defineSession({ ...shared.model, name: 'thrifty', tools, budget: 0, prices: { input: 1, output: 1 } });
  await client.resume('thrifty', { task, budget: 1 });
  expect((await session.send('Hello.', { turnId: 't' })).costUsd).toBeGreaterThan(0);
  expect((await client.status('thrifty')).counts).toMatchObject({ accepted: 1, pending: 0 });

  await client.purge('thrifty');
  expect([await session.state(), await session.conversation()]).toEqual([undefined, []]);
});

test('what is for batches is refused, and wrong options are named', async () => {
  const base = { name: 's', model: 'simulated', tools: {} };
  const execute = () => {};
  await expect(shared.client.retry('shop')).rejects.toThrow('"shop" is a session');
  await expect(shared.client.submit(defineSession(base), [{ text: 'a' }])).rejects.toThrow('cannot take rows');
  await expect(run(defineSession(base), { text: 'a' })).rejects.toThrow('is a session');
  await expect(shared.client.session('shop', 'a').send(' ')).rejects.toThrow('needs some text');
  expect(() => shared.client.session('shop', '')).toThrow("A session's id");
  expect(() => defineSession({ ...base, maxStep: 3 })).toThrow('unknown option "maxStep"');
  expect(() => defineSession({ ...base, state: { at: new Date() } })).toThrow('state.at is an instance of Date');
  expect(() => defineSession({ ...base, tools: { 'a b': { execute } } })).toThrow('tools.a b: A name must be');
  expect(() => defineSession({ ...base, tools: { a: { parameters: z.string(), execute } } })).toThrow(
    'tools.a: "parameters"',
  );
  expect(() => defineTool({ run: execute })).toThrow('execute: expected a function');
});

test('a tool that never returns fails its turn at the timeout', async () => {
  plans.wait = [calls(['hang'])];
  const turn = await shared.client.session('hasty', 'h').send('wait');
  expect(turn).toMatchObject({ status: 'failed', issues: [{ message: expect.stringContaining('timeout of 2 s') }] });
  expect(ran.pop()).toBe('aborted');
});
