import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { resolveModel } from '../../src/models/model.js';
import { startModelServer } from '../../src/testing.js';
import { ask, sent, stubProvider, user } from './stub-provider.js';

const CLAUDE = 'anthropic/claude-sonnet-4-5';
const thought = { type: 'reasoning', text: 'Hm.', metadata: { anthropic: { signature: 'signed' } } };
const said = (text) => ({ type: 'text', text });
const called = (id, input = '{}') => ({ type: 'tool_call', id, name: 'submit', arguments: input });
const turn = (parts, model = CLAUDE) => ({ role: 'assistant', parts, model });
const reask = (...answers) => [user('Task'), ...answers.flatMap((answer) => [answer, user('Again')])];

test('signed reasoning goes back untouched', async () => {
  const { body } = await sent(CLAUDE, { messages: reask(turn([thought, said('1')])) });
  expect(body.messages[1].content[0]).toEqual({ type: 'thinking', thinking: 'Hm.', signature: 'signed' });
});

test.for([
  ['the history was trimmed', turn([thought, said('2')]), true],
  ['a turn is from another model', turn([said('2')], 'openai/gpt-5'), false],
  ['a turn had to be clipped', turn([thought, said('2'.repeat(9000))]), false],
  ['a turn was only reasoning', turn([thought]), false],
  ['arguments had to be replaced', turn([thought, called('a', '{"tot')]), false],
])('all reasoning is dropped when %s', async ([, second, trimmed]) => {
  const { body } = await sent(CLAUDE, { messages: reask(turn([thought, said('1')]), second), trimmed });
  expect(JSON.stringify(body)).not.toContain('thinking');
  expect(body.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant', 'user']);
});

test('reasoning that the provider refuses is left out of the resend', async () => {
  const error = { type: 'invalid_request_error', message: 'The block is bound to a different conversation.' };
  const refuse = ({ body }) => (JSON.stringify(body).includes('signed') ? { status: 400, body: { error } } : undefined);
  const { model } = await stubProvider(CLAUDE, refuse);
  const request = ask({ messages: reask(turn([thought, said('1')])) });
  await expect(model.generate(request)).rejects.toMatchObject({ scope: 'transient', code: 'form_refused' });
  expect((await model.generate(request)).finish).toBe('done');
});

test('every tool call is answered, ahead of the feedback, under an id that the provider takes', async () => {
  const results = [{ id: 'functions.b:1', name: 'submit', text: 'Too low.', isError: true }];
  const answer = turn([called('functions.a:0', '{"tot'), called('functions.b:1')], 'ollama/other');
  const { body } = await sent(CLAUDE, { messages: [...reask(answer), { role: 'tool', results }] });
  expect(body.messages.slice(1).map(({ content }) => content)).toMatchObject([
    [
      { id: 'call00000', input: { invalid_arguments: '{"tot' } },
      { id: 'call00001', input: {} },
    ],
    [
      { tool_use_id: 'call00000', is_error: true },
      { tool_use_id: 'call00001', content: 'Too low.' },
      { text: 'Again' },
    ],
  ]);
});

test('a runaway answer is clipped, and the task is not', async () => {
  const task = 't'.repeat(50_000);
  const runaway = turn([{ type: 'reasoning', text: 'r'.repeat(1e6) }, said('x'.repeat(1e6))], 'ollama/m');
  const { body } = await sent('ollama/m', { messages: [user(task), runaway, user('Again')] });
  expect(body.messages[0].content).toBe(task);
  expect(JSON.stringify(body.messages[1]).length).toBeLessThan(8100);
});

test('any list of messages becomes a conversation that a strict server takes', async () => {
  const server = await startModelServer();
  onTestFinished(server.close);
  const model = await resolveModel('ollama/m', { baseUrl: server.url });
  const text = fc.constantFrom('', ' \n', 'words', '{"a":1}', '[1]');
  const id = fc.constantFrom('', 'a', 'b', 'call00000');
  const part = fc.oneof(
    text.map(said),
    fc.constant(thought),
    fc.tuple(id, text).map((call) => called(...call)),
  );
  const result = fc.record({ id, text, name: fc.constant('submit'), isError: fc.boolean() });
  const message = fc.oneof(
    text.map(user),
    fc.tuple(fc.array(part, { maxLength: 3 }), fc.constantFrom('ollama/m', CLAUDE)).map((each) => turn(...each)),
    fc.array(result, { maxLength: 3 }).map((results) => ({ role: 'tool', results })),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(message, { maxLength: 7 }), async (messages) => {
      await model.generate(ask({ messages }));
      const turns = server.calls.at(-1).body.messages;
      expect(turns.map(({ role }) => role[0]).join('')).toMatch(/^u(a(t+u?|u))*$/);
      const ids = turns.flatMap((each) => each.tool_calls?.map((call) => call.id) ?? []);
      expect(new Set(ids).size).toBe(ids.length);
    }),
    { seed: 1, numRuns: 200 },
  );
});
