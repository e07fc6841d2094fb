import { deflateSync } from 'node:zlib';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { calcPrice } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { resolveModel } from '../../src/models/model.js';
import { estimateInputTokens } from '../../src/models/tokens.js';
import { anthropicBody, ask, chatBody, sent, stubProvider, stubServer, user } from './stub-provider.js';

/** At these prices a dollar is a token. */
const PER_INPUT = { input: 1e6, output: 0 };
const file = (mediaType, data) => ({
  messages: [{ role: 'user', parts: [{ type: 'file', mediaType, name: 'f', data }] }],
});

test.for([1000, 300_000])('cached and fresh input of %i tokens is priced as the table prices it', async (fresh) => {
  const usage = {
    input_tokens: fresh,
    cache_read_input_tokens: 400,
    cache_creation_input_tokens: 200,
    output_tokens: 50,
  };
  const { model } = await stubProvider('anthropic/claude-sonnet-4-5', () => ({ body: anthropicBody({ usage }) }));
  const reply = await model.generate(ask());
  expect(reply.usage).toMatchObject({ inputTokens: fresh + 600, cachedInputTokens: 400, cacheWriteTokens: 200 });
  const counts = { input_tokens: fresh + 600, cache_read_tokens: 400, cache_write_tokens: 200, output_tokens: 50 };
  expect(reply.costUsd).toBeCloseTo(
    calcPrice(counts, 'claude-sonnet-4-5', { providerId: 'anthropic' }).total_price,
    10,
  );
});

test('stated prices win, and reasoning tokens are counted once', async () => {
  const details = { prompt_tokens_details: { cached_tokens: 4 }, completion_tokens_details: { reasoning_tokens: 3 } };
  const prices = { input: 2e6, output: 10e6, cachedInput: 1e6 };
  const { model } = await stubProvider(
    'openai-chat/gpt-5-mini',
    () => ({ body: chatBody(undefined, 'stop', details) }),
    { prices },
  );
  expect(await model.generate(ask())).toMatchObject({ costUsd: 6 * 2 + 4 + 5 * 10, usage: { reasoningTokens: 3 } });
});

test.for(['openai/no-such-model', 'openai-compatible/gpt-5-mini', 'ollama/gpt-5-mini'])(
  '%s has no price',
  async (id) => {
    const { model } = await stubProvider(id);
    expect(model.worstCaseUsd(ask())).toBeNull();
    expect((await model.generate(ask())).costUsd).toBeNull();
  },
);

test("a user's self-hosted model object is not priced as OpenAI's", async () => {
  const { url } = await stubServer();
  const model = await resolveModel(createOpenAICompatible({ name: 'openai-compatible', baseURL: url })('gpt-5-mini'));
  expect((await model.generate(ask())).costUsd).toBeNull();
});

test('the simulated model costs something only at stated prices', async () => {
  expect((await (await resolveModel('simulated')).generate(ask())).costUsd).toBeNull();
  expect((await (await resolveModel('simulated', { prices: PER_INPUT })).generate(ask())).costUsd).toBe(2);
});

test('a reply without usage has an unknown cost', async () => {
  const body = { ...chatBody(), usage: undefined };
  const { model } = await stubProvider('ollama/m', () => ({ body }), { prices: PER_INPUT });
  expect((await model.generate(ask())).costUsd).toBeNull();
});

test('the worst case covers a token for every byte sent, at the dearest input price', async () => {
  const schema = { type: 'string', description: 'd'.repeat(5000) };
  const request = { instructions: 'é'.repeat(3000), messages: [user('🧾'.repeat(3000))], schema };
  const { model, requests } = await stubProvider('ollama/m', undefined, { prices: { ...PER_INPUT, cacheWrite: 2e6 } });
  await model.generate(ask(request));
  expect(model.worstCaseUsd(ask(request))).toBeGreaterThan(2 * Buffer.byteLength(JSON.stringify(requests[0].body)));
});

test('the worst case covers the output limit that is really sent', async () => {
  const request = { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 2000 } } } };
  const { model } = await stubProvider('anthropic/claude-sonnet-4-5', undefined, { prices: { input: 0, output: 1e6 } });
  expect(model.worstCaseUsd(ask(request))).toBe((await sent(model.id, request)).body.max_tokens);
});

test('the worst case for a PDF goes by its pages, or by the whole window when they cannot be counted', async () => {
  const model = await resolveModel('simulated', { prices: PER_INPUT });
  const worst = (...chunks) =>
    model.worstCaseUsd(ask(file('application/pdf', Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))))));
  const page = '<< /Type /Page >>';
  const packed = ['<< /Type /ObjStm >>\nstream\r\n', deflateSync(page.repeat(2)), '\nendstream'];
  expect(worst('<< /Type /Pages >>', page, ...packed) - worst(page)).toBe(2 * 25_000);
  expect(worst(page, '<< /Type /ObjStm >>\nstream\nencrypted')).toBeGreaterThan(2_000_000);
});

test('the estimate goes by characters, and counts an image by its kind, not its bytes', () => {
  expect(estimateInputTokens(ask({ messages: [user('word'.repeat(100))] }))).toBe(104);
  expect(estimateInputTokens(ask({ messages: [user('領'.repeat(100))] }))).toBe(109);
  expect(estimateInputTokens(ask(file('image/png', new Uint8Array(1e6))))).toBe(1204);
});
