import { once } from 'node:events';
import { createServer } from 'node:http';
import { createOpenAI } from '@ai-sdk/openai';
import { describe, expect, onTestFinished, test } from 'vitest';
import { UsageError } from '../../src/core/errors.js';
import { modelId, resolveModel } from '../../src/models/model.js';
import { simulated } from '../../src/testing.js';
import { ask, KEY, sent, setEnv, stubProvider, stubServer, user } from './stub-provider.js';

const schema = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };

describe('resolving a model', () => {
  test.for([
    ['gpt-5', {}, /names no provider.*openai-compatible/],
    ['constructor/x', {}, /unknown provider/],
    ['openai/', {}, /names no model/],
    ['anthropic/claude', {}, /Set ANTHROPIC_API_KEY/],
    ['openrouter/a/b', {}, /OPENROUTER_API_KEY holds a character/],
    ['openai-compatible/m', {}, /"baseUrl" option/],
    ['openai-compatible/m', { baseUrl: 'localhost:8000' }, /not an http or https URL/],
    ['openai-compatible/m', { baseUrl: 'http://me:hunter2@127.0.0.1/v1' }, /^(?!.*hunter2).*OPENAI_COMPATIBLE_API_KEY/],
    [{}, {}, /A model is a name/],
    [{ ...simulated(), specificationVersion: 'v2' }, {}, /AI SDK 6 or 7/],
  ])('refuses %j %j', async ([spec, options, message]) => {
    setEnv({ ANTHROPIC_API_KEY: ' ', OPENROUTER_API_KEY: 'a\nb', OPENAI_COMPATIBLE_BASE_URL: '' });
    const error = await resolveModel(spec, options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  test('needs no key for a name, a preview or a price', async () => {
    setEnv({ OPENAI_API_KEY: '' });
    expect(modelId(createOpenAI()('gpt-5-mini'))).toBe('openai/gpt-5-mini');
    const model = await resolveModel('openai/gpt-5-mini', { keyless: true });
    expect(model.preview(ask({ instructions: 'Add.', schema }))).toEqual({
      system: 'Add.',
      nativeSchema: { ...schema, additionalProperties: false },
    });
    expect(model.worstCaseUsd(ask())).toBeGreaterThan(0);
  });

  test.for(['openai-compatible/m', 'ollama/m'])("%s is sent no other provider's key", async (id) => {
    setEnv({ OPENAI_COMPATIBLE_API_KEY: '', OLLAMA_API_KEY: '' });
    expect((await sent(id)).headers.authorization).toBeUndefined();
    setEnv({ OPENAI_COMPATIBLE_API_KEY: 'its-own', OLLAMA_API_KEY: 'its-own' });
    expect((await sent(id)).headers.authorization).toBe('Bearer its-own');
  });

  test('takes a bare host from the environment, and a pasted endpoint', async () => {
    const { url, requests } = await stubServer();
    setEnv({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: new URL(url).origin });
    await (await resolveModel('anthropic/m')).generate(ask());
    await (await resolveModel('ollama/m', { baseUrl: `${url}/chat/completions/` })).generate(ask());
    expect(requests.map((request) => request.url)).toEqual(['/v1/messages', '/v1/chat/completions']);
  });

  test('hands an AI SDK 7 model its files tagged', async () => {
    const seen = [];
    const inner = simulated();
    const doGenerate = (options) => seen.push(options.prompt[0].content[0].data) && inner.doGenerate(options);
    const model = await resolveModel({ specificationVersion: 'v4', provider: 'mine', modelId: 'm', doGenerate });
    const data = Uint8Array.of(1, 2);
    await model.generate(
      ask({ messages: [{ role: 'user', parts: [{ type: 'file', mediaType: 'image/png', name: 'a', data }] }] }),
    );
    expect(seen).toEqual([{ type: 'data', data }]);
  });
});

describe('a call', () => {
  const never = () => new Promise(() => {});

  test('ends at its deadline as a timeout that may have been billed', async () => {
    const { model } = await stubProvider('openai/m', never, { timeoutMs: 30 });
    await expect(model.generate(ask())).rejects.toMatchObject({ code: 'timeout', maybeBilled: true });
  });

  test("rejects with the signal's reason, and hangs up", async () => {
    const { model, server } = await stubProvider('openai/m', never);
    const controller = new AbortController();
    const outcome = model.generate(ask(), controller.signal).catch((reason) => reason);
    const [, response] = await once(server, 'request');
    controller.abort('stop');
    expect(await outcome).toBe('stop');
    await once(response, 'close');
  });

  test('goes through the proxy, unless it is to loopback', async () => {
    const asked = [];
    const proxy = createServer((request, response) => asked.push(request.url) && response.writeHead(502).end());
    proxy.on('connect', (request, socket) => asked.push(request.url) && socket.end('HTTP/1.1 502 No\r\n\r\n'));
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => proxy.close());
    const address = `http://127.0.0.1:${proxy.address().port}`;
    setEnv({ http_proxy: address, https_proxy: address, no_proxy: '', NO_PROXY: '' });

    expect((await sent('ollama/m')).reply.finish).toBe('done');
    expect(asked).toEqual([]);
    // The name is reserved, and only ever told to the proxy above.
    const remote = await resolveModel('ollama/m', { baseUrl: 'https://model.invalid/v1' });
    await expect(remote.generate(ask())).rejects.toMatchObject({ code: 'network', maybeBilled: false });
    expect(asked).toEqual(['model.invalid:443']);
  });

  test('with a file that the provider cannot take concerns that item alone', async () => {
    const { model, requests } = await stubProvider('ollama/m');
    const parts = [{ type: 'file', mediaType: 'application/zip', name: 'a.zip', data: Uint8Array.of(1) }];
    await expect(model.generate(ask({ messages: [{ role: 'user', parts }] }))).rejects.toMatchObject({ scope: 'item' });
    expect(requests).toHaveLength(0);
  });
});

describe('structured output', () => {
  const list = { type: 'array', items: { ...schema, required: [] } };

  test('goes natively to each hosted provider, and the reply says how it was bent', async () => {
    const openai = await sent('openai/gpt-5-mini', { schema: list });
    expect(openai.body).toMatchObject({
      store: false,
      text: { format: { strict: true, schema: { required: ['value'] } } },
    });
    expect(openai.reply.adapted).toEqual({ wrappedIn: 'value', nullForAbsent: true });

    const anthropic = await sent('anthropic/claude-sonnet-4-5', { schema: list });
    expect(anthropic.body.output_config.format.schema.required).toEqual(['value']);
    expect(anthropic.reply.adapted).toEqual({ wrappedIn: 'value' });

    const google = await sent('google/gemini-2.5-flash', { schema: list });
    expect(google.body.generationConfig.responseSchema.type).toBe('array');
    expect(google.reply.adapted).toBeUndefined();
  });

  test.for([
    [{ type: 'object', additionalProperties: { type: 'number' } }, undefined],
    [list, false],
  ])('goes in the prompt for %j when structuredOutput is %s', async ([given, structuredOutput]) => {
    const { body, reply } = await sent('openai-chat/gpt-4o', { schema: given }, { structuredOutput });
    expect(body.response_format).toBeUndefined();
    expect(body.messages[0].content).toContain(JSON.stringify(given));
    expect(reply.adapted).toBeUndefined();
  });

  test('goes both ways to a self-hosted server, until that refuses response_format', async () => {
    const refusal = { status: 400, body: { error: { message: 'This response_format type is unavailable now' } } };
    const { model, requests } = await stubProvider('ollama/m', ({ body }) => body.response_format && refusal);
    const request = ask({ schema });

    const inFlight = await Promise.allSettled([model.generate(request), model.generate(request)]);
    for (const { reason } of inFlight) expect(reason).toMatchObject({ scope: 'transient', code: 'form_refused' });
    expect(requests[0].body.response_format.json_schema).toEqual({ name: 'answer', schema, strict: false });

    expect((await model.generate(request)).finish).toBe('done');
    expect(requests).toHaveLength(3);
    for (const { body } of requests) expect(body.messages[0].content).toContain(JSON.stringify(schema));
  });

  test('moves to the prompt when a hosted provider refuses the schema, unless the task insists on it', async () => {
    const error = { code: 'invalid_json_schema', message: "Invalid schema for response_format 'answer'." };
    const refuse = ({ body }) => body.text?.format && { status: 400, body: { error } };
    const warnings = [];
    const { model } = await stubProvider('openai/m', refuse, { onWarning: (text) => warnings.push(text) });
    await expect(model.generate(ask({ schema }))).rejects.toMatchObject({ code: 'form_refused' });
    expect((await model.generate(ask({ schema }))).finish).toBe('done');
    expect(warnings).toEqual([expect.stringContaining('the schema goes only in the prompt')]);

    const { model: strict } = await stubProvider('openai/m', refuse, { structuredOutput: true });
    await expect(strict.generate(ask({ schema }))).rejects.toMatchObject({ scope: 'job', code: 'bad_schema' });
  });

  test('is not given up for a server error that merely mentions it', async () => {
    const error = { message: 'Worker died while applying the grammar.' };
    const { model } = await stubProvider('openai/m', () => ({ status: 500, body: { error } }));
    await expect(model.generate(ask({ schema }))).rejects.toMatchObject({ code: 'server_error' });
    expect(model.preview(ask({ schema })).nativeSchema).toBeDefined();
  });
});

describe('a required tool', () => {
  const request = { tools: [{ name: 'submit', schema }], requiredTool: 'submit' };

  test('is forced only where that is allowed, and always asked for in the prompt', async () => {
    const forced = await sent('anthropic/claude-sonnet-4-5', request);
    expect(forced.body.tool_choice).toMatchObject({ type: 'tool', name: 'submit' });
    const free = await sent('anthropic/claude-opus-5-5', request);
    expect(free.body.tool_choice.type).toBe('auto');
    expect(free.body.system[0].text).toMatch(/calling this tool: submit/);
  });

  test('is no longer forced once a server refuses that', async () => {
    const refusal = { status: 400, body: { error: { message: 'm does not support this tool_choice' } } };
    const { model } = await stubProvider('ollama/m', ({ body }) => body.tool_choice && refusal);
    await expect(model.generate(ask(request))).rejects.toMatchObject({ scope: 'transient', code: 'form_refused' });
    expect((await model.generate(ask(request))).finish).toBe('done');
  });

  test('leaves the other tools open, and takes a list inside an object', async () => {
    const tools = [
      { name: 'search', schema },
      { name: 'submit', schema: { type: 'array', items: { $ref: '#' } } },
    ];
    const { body, reply } = await sent('openai/m', { tools, requiredTool: 'submit' });
    expect(body.tool_choice).toBe('required');
    expect(body.tools[1]).toMatchObject({
      strict: false,
      parameters: { properties: { value: { items: { $ref: '#/properties/value' } } } },
    });
    expect(reply.adapted).toEqual({ wrappedIn: 'value' });
  });
});

test('the system prompt is marked for caching where that must be asked for', async () => {
  const request = { instructions: 'Sort.', messages: [user('A')] };
  const marked = [{ type: 'text', text: 'Sort.', cache_control: { type: 'ephemeral' } }];
  expect((await sent('anthropic/claude-sonnet-4-5', request)).body.system).toEqual(marked);
  expect((await sent('openrouter/anthropic/claude-haiku-4.5', request)).body.messages[0].content).toEqual(marked);
  expect((await sent('openrouter/openai/gpt-5-mini', request)).body.messages[0].content).toBe('Sort.');
  expect((await stubProvider('anthropic/m')).model.warmsCache).toBe(true);
  expect((await stubProvider('openai/m')).model.warmsCache).toBe(false);
});
