import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { defineTask, runFull } from '../../src/index.js';
import { outlineOf } from '../../src/models/request/outline.js';
import { suitsTemperatureZero } from '../../src/models/request/temperature.js';
import { modelServer } from '../support/cli.js';

const schema = z.object({ total: z.number().describe('With tax') });

/** Asks about two rows, one after the other, and gives the calls. */
async function callsOf(options, script = {}) {
  const server = await modelServer(script);
  const task = defineTask({ name: 't', prompt: '{{text}}', schema, baseUrl: server.url, ...options });
  for (const text of ['a', 'b']) expect((await runFull(task, { text })).exhausted).toBe(false);
  return server.calls;
}

describe('temperature 0', () => {
  const suits = (modelId, generic, providerOptions) =>
    suitsTemperatureZero({ sdk: { modelId }, dialect: { generic } }, { providerOptions });

  test.each([
    ...['gpt-4o', 'openai/gpt-4.1-mini', 'claude-haiku-4-5', 'claude-sonnet-4-20250514', 'claude-opus-4-1-20250805'],
    ...['anthropic/claude-sonnet-4.6', 'gemini-2.5-flash', 'llama3.2', 'qwen2.5:7b'],
  ])('suits %s', (model) => expect(suits(model, true)).toBe(true));

  test.each([
    ...[
      'gpt-6-luna',
      'gpt-5.6',
      'o3-mini',
      'openai/o4-mini',
      'gpt-oss:20b',
      'claude-opus-4-7',
      'anthropic/claude-opus-4.8',
    ],
    ...['claude-sonnet-5', 'claude-fable-5-1', 'gemini-3.5-flash', 'gemini-flash-latest', 'qwen3:8b', 'deepseek-r1'],
  ])('does not suit %s', (model) => expect(suits(model, true)).toBe(false));

  test("does not suit a hosted provider's unknown model, or one that is told to reason", () => {
    expect(suits('my-deployment', undefined)).toBe(false);
    expect(suits('claude-haiku-4-5', undefined, { anthropic: { thinking: { type: 'enabled' } } })).toBe(false);
  });

  test.each([
    [{ model: 'openai-chat/gpt-4o' }, 0],
    [{ model: 'openai-chat/gpt-6-luna' }, undefined],
    [{ model: 'openai-compatible/gemini-3-pro' }, undefined],
    [{ model: 'openai-compatible/gemini-3-pro', temperature: 0.2 }, 0.2],
    [{ model: 'ollama/llama3.2', temperature: null }, undefined],
  ])('%o is sent %s', async (options, temperature) => {
    vi.stubEnv('OPENAI_API_KEY', 'key');
    const [call] = await callsOf(options).finally(vi.unstubAllEnvs);
    expect(call.body.temperature).toBe(temperature);
  });

  test('is given up when a server refuses it, at no cost in attempts', async () => {
    const refusal = {
      status: 400,
      body: { error: { message: "Unsupported value: 'temperature' does not support 0." } },
    };
    const respond = ({ body }) => (body.temperature === undefined ? undefined : refusal);
    const calls = await callsOf({ model: 'openai-compatible/house', maxAttempts: 1 }, { respond });
    expect(calls.map(({ status }) => status)).toEqual([400, 200, 200]);
  });

  test('is given up when the model turns out to reason', async () => {
    const message = { role: 'assistant', content: '{"total":1}', reasoning_content: 'Hm.' };
    const respond = () => ({ status: 200, body: { choices: [{ message, finish_reason: 'stop' }] } });
    const calls = await callsOf({ model: 'ollama/house' }, { respond });
    expect(calls.map(({ body }) => body.temperature)).toEqual([0, undefined]);
  });
});

describe('the schema', () => {
  const hasSchema = ({ messages }) => messages[0].content.includes('"properties"');

  test.each([
    [{ model: 'ollama/llama3.2' }, false],
    [{ model: 'openai-compatible/house', structuredOutput: true }, false],
    [{ model: 'openai-compatible/house' }, true],
    [{ model: 'ollama/gpt-oss:120b-cloud' }, true],
    [{ model: 'ollama/llama3.2', structuredOutput: false }, true],
    [{ model: 'ollama/llama3.2', schemaInPrompt: true }, true],
  ])('is in the prompt of %o: %s', async (options, expected) => {
    const [call] = await callsOf(options);
    expect(hasSchema(call)).toBe(expected);
    expect(call.messages[0].content).toContain('With tax');
  });

  test.each(['no_json', { value: { sum: 1 } }])(
    'goes back into the prompt once a reply shows that it is not enforced',
    async (step) => {
      const calls = await callsOf(
        { model: 'ollama/llama3.2' },
        { plan: ({ prompt }) => (prompt === 'a' ? [step] : []) },
      );
      expect(calls.map(hasSchema)).toEqual([false, true, true]);
    },
  );
});

describe('an outline', () => {
  const outline = (shape, instructions = '') =>
    outlineOf(z.toJSONSchema(z.object(shape), { io: 'input' }), instructions);

  test('has what a grammar cannot tell the model', () => {
    const line = z.object({ kind: z.enum(['food', 'not food']), count: z.int().min(1) });
    const shape = {
      shop: z.string().min(1),
      day: z.iso.date().nullable().describe('Of the sale'),
      lines: z.array(line).optional(),
    };
    expect(outline(shape).split('\n')).toEqual([
      '{"shop":...,"day":...,"lines":[{"kind":...,"count":...},...]}',
      'day: Of the sale, format "date", or null',
      'lines: may be left out',
      'kind: food, "not food"',
      'count: minimum 1',
    ]);
  });

  test('gives the whole path where two fields share a name', () => {
    const party = (role) => z.object({ name: z.string().describe(role) });
    const shape = { seller: party('Who is paid'), buyer: party('Who pays'), tags: z.array(z.enum(['new', 'old'])) };
    expect(outline(shape).split('\n')).toEqual([
      '{"seller":{"name":...},"buyer":{"name":...},"tags":[...]}',
      'seller.name: Who is paid',
      'buyer.name: Who pays',
      'tags[]: new, old',
    ]);
  });

  test('has no more than the notes if the instructions have said the rest', () => {
    const shape = {
      shop: z.string(),
      seller: z.string().nullable().describe('Who is paid. Never the buyer.'),
      kind: z.enum(['sale', 'refund']).describe('As printed'),
      tip: z.number().nullable(),
    };
    expect(outline(shape, 'Give the shop and more, as JSON.').split('\n')).toEqual([
      'seller: Who is paid. Never the buyer. (or null)',
      'kind: As printed, one of sale, refund',
      'tip: may be null',
    ]);
  });

  test('is empty only if the instructions name JSON and every field', () => {
    const shape = { shop: z.string(), total: z.number() };
    expect(outline(shape, 'Give the shop and the total, as JSON.')).toBe('');
    expect(outline(shape, 'Give the shop and the subtotal, as JSON.')).toBe('JSON fields:\nshop\ntotal');
    expect(outline(shape, 'Give the shop and the total.')).toBe('JSON fields:\nshop\ntotal');
  });

  const tree = z.object({ children: z.lazy(() => z.array(tree)) });
  test.each([
    ['a pattern', z.string().regex(/^A\d+$/)],
    ['a union', z.union([z.string(), z.number()])],
    ['a map', z.record(z.string(), z.number())],
    ['a tuple', z.tuple([z.string(), z.number()])],
    ['any value', z.unknown()],
    ['recursion', tree],
  ])('cannot stand for %s', (_name, field) => expect(outline({ field })).toBeUndefined());
});
