import { describe, expect, test } from 'vitest';
import { nativeSchemaOf, OPENAI_SCHEMAS } from '../../src/models/request/native-schema.js';
import { png } from '../support/png.js';
import { ask, chatBody, refusal, says, sent, stubProvider, stubTask, user } from './stub-provider.js';

const GOOD = '{"total":12}';
const schema = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };
const callOf = (name, input) => [{ id: 'c1', type: 'function', function: { name, arguments: input } }];

test.for([
  ['google/m', 429, { status: 'RESOURCE_EXHAUSTED', message: 'Over its monthly spending cap.' }, 'job', 'no_credit'],
  ['openai-compatible/m', 498, { code: 'capacity_exceeded' }, 'transient', 'overloaded'],
  ['openai-compatible/m', 500, { message: 'Context size has been exceeded.' }, 'transient', 'cache_full'],
  ['openai-compatible/m', 400, { type: 'exceed_context_size_error' }, 'item', 'context_overflow'],
  ...['media_processing_failed', 'document_text_limit_exceeded'].map((code) => [
    ...['anthropic/m', 400, { details: { error_code: code } }],
    ...['item', 'bad_input'],
  ]),
  ...['organization_on_hold', 'cmek_key_disabled', 'inference_geo_required'].map((code) => [
    ...['anthropic/m', 400, { details: { error_code: code } }],
    ...['job', 'forbidden'],
  ]),
])('%s answering %i %j is a fault of the scope %s', async ([id, status, error, scope, code]) => {
  const { model } = await stubProvider(id, () => refusal('No.', status, error));
  await expect(model.generate(ask())).rejects.toMatchObject({ scope, code });
});

test.for([
  'prediction aborted, token repeat limit reached',
  "error parsing tool call: raw='{', err=unexpected end of JSON input",
  'Failed to parse input at pos 0: {"total": twelve',
])('a bad generation reported as the 500 "%s" is an attempt', async (message) => {
  const { run, requests } = await stubTask(() => refusal(message, 500));
  expect((await run()).rules).toEqual(['no_json', 'no_json', 'no_json']);
  expect(requests).toHaveLength(3);
});

describe('a request whose form is refused', () => {
  const has = (field) => (body) => field in body;
  test.for([
    ['a system message', (body) => body.messages[0].role === 'system', 'System role not supported', 400],
    ['a system message', (body) => body.messages[0].role === 'system', 'Conversation roles must alternate', 500],
    ['max_tokens', has('max_tokens'), "Unsupported parameter: use 'max_completion_tokens' instead.", 400],
    ['a schema', has('response_format'), 'This response_format type is unavailable now', 400],
    ['a tool', has('tools'), 'registry.ollama.ai/library/m does not support tools', 400, { tool: 'submit' }],
  ])('for %s is sent in another, by every row, and spends no attempt', async ([, isRefused, why, status, more]) => {
    const respond = ({ body }) => (isRefused(body) ? refusal(why, status) : says(GOOD));
    const { run, requests, limits } = await stubTask(respond, { instructions: 'Read the bill.', ...more });
    for (const result of await Promise.all(Array.from({ length: 20 }, () => run())))
      expect(result).toMatchObject({ total: 12, rules: [] });
    expect(JSON.stringify(requests.at(-1).body.messages)).toMatch(/Read the bill.*total.*Total 12/);
    expect(limits().at(-1)).toBe(4096);
    const before = requests.length;
    await run();
    expect(requests).toHaveLength(before + 1);
  });

  test.for([
    ['a quote', ['5" nail', 'screw']],
    ['a line break', ['two\nlines', 'one']],
    ['over 15,000 characters in over 250 values', Array.from({ length: 251 }, (_, at) => `${at} ${'x'.repeat(60)}`)],
  ])("for an enum with %s is never sent to OpenAI's strict mode", ([, labels]) => {
    const { schema: native } = nativeSchemaOf(
      { type: 'object', properties: { kind: { type: 'string', enum: labels } }, required: ['kind'] },
      OPENAI_SCHEMAS,
    );
    expect(native.properties.kind.enum).toBeUndefined();
    expect(native.properties.kind.description).toContain(JSON.stringify(labels[0]));
  });
});

test('a tool that a self-hosted model never calls is given up, and the answer is asked for as text', async () => {
  const body = { ...chatBody({ content: GOOD }, 'stop', { prompt_tokens: 100 }), system_fingerprint: 'fp_ollama' };
  const { run, requests } = await stubTask(() => ({ body }), { tool: 'submit' });
  expect(await run()).toMatchObject({ total: 12, rules: ['no_tool_call'] });
  expect(await run()).toMatchObject({ total: 12, rules: [] });
  expect(requests.flatMap(({ body }) => (body.messages ? 'tools' in body : []))).toEqual([true, false, false]);
});

describe('an answer in an unusual place', () => {
  const tool = { tool: 'submit' };
  test.for([
    ['as an object', { content: { total: 12 } }],
    ['under "parsed"', { content: null, parsed: { total: 12 } }],
    ['as the whole of the reasoning', { content: '', reasoning_content: GOOD }],
    ['in a tool call that nobody asked for', { content: null, tool_calls: callOf('json', GOOD) }],
    ['in arguments that are an object', { tool_calls: callOf('submit', { total: 12 }) }, tool],
    ['in a function_call', { function_call: { name: 'submit', arguments: GOOD } }, tool],
    ['in a call written as text', { content: `<tool_call>{"name":"submit","arguments":${GOOD}}</tool_call>` }, tool],
  ])('is read %s', async ([, message, options]) => {
    const { run } = await stubTask(() => ({ body: chatBody(message) }), options);
    expect(await run()).toMatchObject({ total: 12, rules: [] });
  });

  test('is not taken from amid other thoughts, and the issue says where they were', async () => {
    const message = { content: '', reasoning_content: 'Perhaps {"total":99}, but let me check.' };
    const { total, issues } = await (await stubTask(() => ({ body: chatBody(message) }))).run();
    expect(total).toBeUndefined();
    expect(issues[0].message).toContain('is in its reasoning');
  });

  test.for([
    [{ message: { role: 'assistant', content: GOOD } }, 'under "message"'],
    ['data: {"choices":[]}\n\n', 'a stream of events'],
  ])('of another API stops the job, which says where it was', async ([body, where]) => {
    const { run } = await stubTask(() => ({ body }));
    await expect(run()).rejects.toMatchObject({ code: 'unreadable_reply', message: expect.stringContaining(where) });
  });
});

test("OpenRouter's reasoning_details go back with the tool call that they came with", async () => {
  const details = [{ type: 'reasoning.encrypted', data: 'signed', id: 'c1' }];
  const body = chatBody({ content: null, tool_calls: callOf('look', '{}'), reasoning_details: details }, 'tool_calls');
  const { model, requests } = await stubProvider('openrouter/google/gemini-3-pro', () => ({ body }));
  const tools = [{ name: 'look', schema }];
  const { parts } = await model.generate(ask({ tools }));
  const results = [{ id: 'c1', name: 'look', text: 'Found.' }];
  const messages = [user('Hello'), { role: 'assistant', parts, model: model.id }, { role: 'tool', results }];
  await model.generate(ask({ tools, messages }));
  expect(requests[1].body.messages[1].reasoning_details).toEqual(details);
});

describe('a setting that is not sent', () => {
  async function warningsOf(id, request, options) {
    const warnings = [];
    const { model } = await stubProvider(id, undefined, { ...options, onWarning: (text) => warnings.push(text) });
    await Promise.all([model.generate(ask(request)), model.generate(ask(request))]);
    await model.generate(ask(request));
    return warnings;
  }

  test.for([
    ['openai/gpt-6-luna', { temperature: 0.2 }, 'temperature'],
    ['openai/gpt-6-luna', { providerOptions: { openai: { reasoningEfort: 'low' } } }, '"openai.reasoningEfort"'],
    ['anthropic/claude-sonnet-4-5', { providerOptions: { antropic: { effort: 'low' } } }, '"antropic"'],
    ['google/m', { providerOptions: { google: { thinkingConfig: { budget: 1 } } } }, '"google.thinkingConfig.budget"'],
  ])('to %s is reported once: %j', async ([id, request, name]) => {
    expect(await warningsOf(id, request)).toEqual([expect.stringContaining(name)]);
  });

  test('is not reported if it is sent, or is meant for another of the models', async () => {
    const providerOptions = { openai: { reasoningEffort: 'low' }, anthropic: { effort: 'low' } };
    expect(await warningsOf('openai/gpt-6-luna', { providerOptions }, { otherProviders: ['anthropic'] })).toEqual([]);
    expect(await warningsOf('ollama/m', { temperature: 0, providerOptions: { ollama: { seed: 1 } } })).toEqual([]);
  });
});

describe('a file', () => {
  const withFile = (mediaType, data = png(10, 10)) => ({
    messages: [{ role: 'user', parts: [{ type: 'file', mediaType, name: 'scan', data }] }],
  });

  test.for([
    ['openai/m', 'image/heic', 'image/heic'],
    ['anthropic/m', 'image/heic', 'image/heic'],
    ['google/m', 'image/gif', 'image/gif'],
    ['ollama/m', 'application/pdf', 'application/pdf'],
    ['ollama/m', 'image/gif', 'image/gif'],
    ['anthropic/m', 'image/png', '8,000 pixels', () => png(8001, 10)],
    ['anthropic/m', 'image/png', '10 MB', () => png(10, 10, 11e6)],
  ])('that %s cannot take (%s, %s) is refused with no call', async ([id, type, cause, data]) => {
    const { model, requests } = await stubProvider(id);
    const fault = { scope: 'item', code: 'bad_input', message: expect.stringContaining(cause) };
    await expect(model.generate(ask(withFile(type, data?.())))).rejects.toMatchObject(fault);
    expect(requests).toEqual([]);
  });

  test('that Ollama drops, for a model without vision, gives no answer and no further call', async () => {
    const { model, requests } = await stubProvider('ollama/m', ({ url }) => ({
      body: url === '/api/show' ? { capabilities: ['completion'] } : { ...chatBody(), system_fingerprint: 'fp_ollama' },
    }));
    for (const _ of [1, 2]) await expect(model.generate(ask(withFile('image/png')))).rejects.toThrow('takes no images');
    expect(requests.map(({ url }) => url)).toEqual(['/v1/chat/completions', '/api/show']);
  });

  test('in HEIC goes to Gemini', async () => {
    const { body } = await sent('google/m', withFile('image/heic'));
    expect(body.contents[0].parts[0].inlineData.mimeType).toBe('image/heic');
  });

  test('is reserved by its pixels from GPT-5.6 on', async () => {
    const { model } = await stubProvider('openai/gpt-6-luna', undefined, { prices: { input: 1e6, output: 0 } });
    const tokens = (...size) => model.worstCaseUsd(ask(withFile('image/png', png(...size)))) - 1016;
    expect([tokens(4000, 3000), tokens(20_000, 20_000)]).toEqual([14_100, 36_000]);
  });
});

describe('a model that is gone or going', () => {
  const listing = (data) => (request) => request.url.endsWith('/models') && { body: { data } };

  test.for([
    ['openai/gpt-5-mini', [], /shut down on 2026-12-11.*gpt-6-luna/],
    ['openai-chat/gpt-4o-mini-2024-07-18', [], /shut down on 2027-01-14/],
    ['openai/gpt-6-sol', [{ id: 'gpt-6-sol', shutdown_date: '2999-01-01' }], /will be shut down on 2999-01-01/],
    ['anthropic/claude-sonnet-4-20250514', [], /was shut down on 2026-06-15/],
    ['google/gemini-2.0-flash-001', [], /was shut down on 2026-06-01/],
  ])('is named with its date: %s', async ([id, data, notice]) => {
    expect(await (await stubProvider(id, listing(data))).model.shutdownNotice()).toMatch(notice);
  });

  test("is named with the date that Anthropic's API gives", async () => {
    const respond = ({ url, headers }) =>
      url === '/v1/models/claude-next' && headers['x-api-key'] && { body: { retires_at: '2999-01-01T00:00:00Z' } };
    const { model } = await stubProvider('anthropic/claude-next', respond);
    expect(await model.shutdownNotice()).toMatch(/will be shut down on 2999-01-01\./);
  });

  test('is explained when the provider no longer knows it', async () => {
    const { model } = await stubProvider('openai/gpt-5', () => refusal('No.', 404, { code: 'model_not_found' }));
    await expect(model.generate(ask())).rejects.toThrow(/shut down on 2026-12-11/);
  });
});
