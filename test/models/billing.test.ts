import { describe, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/core/conversation.js';
import { resolveModel } from '../../src/models/model.js';
import { SUGGESTED_MODEL } from '../../src/models/providers/catalog.js';
import { callLimitsOf } from '../../src/task/model-task.js';
import {
  ask,
  chatBody,
  geminiBody,
  refusal,
  responsesBody,
  says,
  sent,
  stubProvider,
  stubTask,
} from './stub-provider.js';

const GOOD = '{"total":12}';
/** At these prices a dollar is an output token. */
const prices = { input: 0, output: 1e6 };
const LUNA = 'openai/gpt-6-luna';
/** A million output tokens, which cost $0.50 on that model at the standard tier. */
const million = (tier) => ({
  body: responsesBody({ service_tier: tier, usage: { input_tokens: 0, output_tokens: 1e6 } }),
});

describe('usage', () => {
  test.for([
    [{ total_tokens: 1010 }, 910, 900],
    [{ total_tokens: 1010, completion_tokens_details: { reasoning_tokens: 900 } }, 910, 900],
    [{ total_tokens: 110, completion_tokens_details: { reasoning_tokens: 4 } }, 10, 4],
  ])('of 100 and 10 tokens with %j is billed as %i of output', async ([more, outputTokens, reasoningTokens]) => {
    const usage = { prompt_tokens: 100, completion_tokens: 10, ...more };
    const { model } = await stubProvider('openai-compatible/m', () => says('{}', 'stop', usage), { prices });
    expect(await model.generate(ask())).toMatchObject({
      costUsd: outputTokens,
      usage: { outputTokens, reasoningTokens },
    });
  });

  test('past the output limit raises every later reservation, so that a budget holds', async () => {
    const options = { prices, budget: 2500, maxOutputTokens: 50 };
    const { run, requests } = await stubTask(() => says(GOOD, 'stop', { completion_tokens: 1000 }), options);
    await run();
    await run();
    await expect(run()).rejects.toMatchObject({ code: 'budget' });
    expect(requests).toHaveLength(2);
  });

  test.for([
    [{ cost: 0.25 }, {}, 0.25],
    [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 1 } }, {}, 1.25],
    [{ cost: 0.25 }, { prices }, 5],
  ])('at OpenRouter costs what it states (%j), unless the task has prices', async ([usage, options, expected]) => {
    const { model } = await stubProvider('openrouter/new/model', () => says('{}', 'stop', usage), options);
    expect((await model.generate(ask())).costUsd).toBe(expected);
  });
});

describe('a tier', () => {
  test.for([
    ['default', 0.5],
    ['flex', 0.25],
    ['priority', 1],
    ['ultrafast', null],
  ])('is priced as the reply names it: %s', async ([tier, expected]) => {
    const { model } = await stubProvider(LUNA, () => million(tier), { onWarning() {} });
    expect((await model.generate(ask())).costUsd).toBe(expected);
  });

  test('that is dearer is reserved in full, whether the task or the account chose it', async () => {
    const { model } = await stubProvider(LUNA, () => ({ body: responsesBody({ service_tier: 'priority' }) }), {
      onWarning() {},
    });
    const standard = model.worstCaseUsd(ask());
    expect(model.worstCaseUsd(ask({ providerOptions: { openai: { serviceTier: 'priority' } } }))).toBe(2 * standard);
    await model.generate(ask());
    expect(model.worstCaseUsd(ask())).toBe(2 * standard);
  });

  test('with no known price takes no budget', async () => {
    const options = { model: LUNA, budget: 1, providerOptions: { openai: { serviceTier: 'ultrafast' } } };
    await expect((await stubTask(undefined, options)).run()).rejects.toThrow(
      /at the tier in providerOptions. Add prices/,
    );
  });

  test('can be asked its price by route, from the table or as stated', async () => {
    const usage = { ...NO_USAGE, outputTokens: 1e6 };
    const byRoute = async (id, options) => {
      const model = await resolveModel(id, { keyless: true, ...options });
      return ['direct', 'flex', 'batch'].map((delivery) => model.costUsd(usage, delivery));
    };
    expect(await byRoute(LUNA)).toEqual([0.5, 0.25, 0.25]);
    expect(await byRoute('anthropic/claude-sonnet-4-5')).toEqual([15, 15, 7.5]);
    const listPrice = { prices: { input: 0, output: 4 } };
    const [direct, ...others] = await byRoute('openai/new', listPrice);
    expect(others).toEqual([direct, direct / 2]);
    expect(await byRoute('openai-compatible/new', { ...listPrice, baseUrl: 'http://127.0.0.1:1/v1' })).toEqual([
      direct,
      direct,
      direct,
    ]);
    expect(await byRoute('openai/new', { prices: { input: 0, output: 4, batch: { input: 0, output: 2 } } })).toEqual([
      4, 4, 2,
    ]);
  });
});

describe('flex', () => {
  const flex = { delivery: 'flex' };

  test.for([
    [LUNA, 'service_tier'],
    ['openai-chat/gpt-6-luna', 'service_tier'],
    ['openai-compatible/m', 'service_tier'],
    ['google/m', 'serviceTier'],
  ])('is asked of %s', async ([id, field]) => {
    expect((await sent(id, {}, flex)).body[field]).toBe('flex');
    expect((await sent(id, {})).body[field]).toBeUndefined();
  });

  test.for(['anthropic/m', 'ollama/m', 'openai/gpt-4.1'])('is refused for %s before any call', async (id) => {
    await expect(resolveModel(id, { ...flex, keyless: true })).rejects.toThrow(/has no flex tier/);
  });

  test('that is served at the standard tier is billed so, and says so', async () => {
    const warnings = [];
    const { model } = await stubProvider(LUNA, () => million('default'), {
      ...flex,
      onWarning: (text) => warnings.push(text),
    });
    expect((await model.generate(ask())).costUsd).toBe(0.5);
    expect(warnings).toEqual([expect.stringContaining('at the standard tier, not at flex')]);
  });

  test.for([
    ['flex', 1.25],
    ['standard', 2.5],
  ])('costs half at Google, unless a header says otherwise: %s', async ([tier, expected]) => {
    const body = { ...geminiBody(), usageMetadata: { promptTokenCount: 0, candidatesTokenCount: 1e6 } };
    const respond = () => ({ body, headers: { 'x-gemini-service-tier': tier } });
    const { model } = await stubProvider('google/gemini-2.5-flash', respond, { ...flex, onWarning() {} });
    expect((await model.generate(ask())).costUsd).toBe(expected);
  });

  test('waits out its 429s, for a day by default', async () => {
    const busy = refusal('Resource Unavailable', 429, { code: 'resource_unavailable' });
    const { run } = await stubTask((_, number) => (number < 3 ? busy : says(GOOD)), { ...flex, maxAttempts: 1 });
    expect(await run()).toMatchObject({ total: 12, rules: [] });
    const task = { name: 't', model: LUNA, prompt: '{{text}}', schema: { type: 'string' }, ...flex };
    expect(callLimitsOf(task).maxOutageMs).toBe(86_400_000);
  });
});

test('the suggested model is current and has a price, and a newer one says how to give it one', async () => {
  const { model } = await stubProvider(SUGGESTED_MODEL);
  expect([await model.shutdownNotice(), model.priceNotice]).toEqual([undefined, undefined]);
  expect((await stubProvider('openai/gpt-9')).model.priceNotice).toContain('Add prices: { input, output }');
});

describe("OpenAI's cache", () => {
  const request = { instructions: 'Read the bill.' };
  const marked = { text: 'Read the bill.', prompt_cache_breakpoint: { mode: 'explicit' } };

  test.for([LUNA, 'openai-chat/gpt-5.6-sol'])('gets the instructions of %s, and not the row', async (id) => {
    const { body } = await sent(id, request);
    const [system, row] = body.input ?? body.messages;
    expect(system.content).toMatchObject([marked]);
    expect(JSON.stringify(row)).not.toContain('prompt_cache');
    expect(body.prompt_cache_options).toEqual({ mode: 'explicit' });
  });

  test("also gets a session's conversation", async () => {
    const { body } = await sent(LUNA, { ...request, tools: [{ name: 'look', schema: { type: 'object' } }] });
    expect(body.input[0].content).toMatchObject([marked]);
    expect(body.prompt_cache_options).toBeUndefined();
  });

  test('is not marked on earlier models, or once a gateway has refused the mark', async () => {
    expect(JSON.stringify((await sent('openai/gpt-5.4', request)).body)).not.toContain('prompt_cache');
    const respond = ({ body }) => body.prompt_cache_options && refusal("Unknown parameter: 'prompt_cache_options'.");
    const { model } = await stubProvider(LUNA, respond, { onWarning() {} });
    await expect(model.generate(ask(request))).rejects.toMatchObject({ code: 'form_refused' });
    expect((await model.generate(ask(request))).finish).toBe('done');
  });

  test('is written by one call, and read by the rest', async () => {
    let isWarm = false;
    const reads = [];
    const { run } = await stubTask(
      async () => {
        reads.push(isWarm);
        await new Promise((resolve) => setTimeout(resolve, 20));
        isWarm = true;
        return { body: chatBody({ content: GOOD }) };
      },
      { model: 'openai-chat/gpt-6-luna', ...request },
    );
    await Promise.all([run(), run(), run(), run()]);
    expect(reads).toEqual([false, true, true, true]);
  });
});
