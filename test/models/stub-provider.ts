import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { defineTask, runFull } from '../../src/index.js';
import { resolveModel } from '../../src/models/model.js';

export const KEY = 'planted/0123456789+secret';

export const user = (words) => ({ role: 'user', parts: [{ type: 'text', text: words }] });
export const ask = (fields = {}) => ({ messages: [user('Hello')], maxOutputTokens: 100, ...fields });

export const chatBody = (message = { content: '{}' }, finish = 'stop', usage = {}) => ({
  choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason: finish }],
  usage: { prompt_tokens: 10, completion_tokens: 5, ...usage },
});

export const anthropicBody = (fields = {}) => ({
  type: 'message',
  content: [{ type: 'text', text: '{}' }],
  stop_reason: 'end_turn',
  usage: { input_tokens: 10, output_tokens: 5 },
  ...fields,
});

export const responsesBody = (fields = {}) => ({
  id: 'resp_1',
  output: [
    {
      type: 'message',
      role: 'assistant',
      id: 'msg_1',
      content: [{ type: 'output_text', text: '{}', annotations: [] }],
    },
  ],
  usage: { input_tokens: 10, output_tokens: 5 },
  ...fields,
});

export const geminiBody = (finishReason = 'STOP') => ({
  candidates: [{ content: { role: 'model', parts: [{ text: '{}' }] }, finishReason }],
  usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5 },
});

function success({ url }) {
  if (url.endsWith('/messages')) return { body: anthropicBody() };
  if (url.endsWith('/responses')) return { body: responsesBody() };
  return { body: url.endsWith(':generateContent') ? geminiBody() : chatBody() };
}

/** A loopback server that gives `respond`'s response, or else a plain success in the format of the path. A body may be a function that writes it. */
export async function stubServer(respond = () => undefined) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const request = { url: incoming.url, headers: incoming.headers, body: JSON.parse((await text(incoming)) || '{}') };
    requests.push(request);
    const { status = 200, headers, body } = (await respond(request, requests.length)) ?? success(request);
    if (typeof body === 'function') return body(outgoing.writeHead(status, headers));
    outgoing.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { server, requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** The real provider code for `id`, pointed at a stub server, with `KEY` as every hosted provider's key. */
export async function stubProvider(id, respond, options = {}) {
  const stub = await stubServer(respond);
  setEnv({ OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, GOOGLE_GENERATIVE_AI_API_KEY: KEY, OPENROUTER_API_KEY: KEY });
  return { ...stub, model: await resolveModel(id, { baseUrl: stub.url, ...options }) };
}

/** The body that `id` sends for a request, and the reply that it makes of a plain success. */
export async function sent(id, request, options) {
  const { model, requests } = await stubProvider(id, undefined, options);
  const reply = await model.generate(ask(request));
  return { ...requests[0], reply };
}

export const refusal = (message, status = 400, more = {}) => ({ status, body: { error: { message, ...more } } });
export const says = (content, finish, usage) => ({ body: chatBody({ content }, finish, usage) });

/** A task that asks a stub server for `{ total }`, and a way to run it in process that never throws when exhausted. */
export async function stubTask(respond, options = {}) {
  const stub = await stubServer(respond);
  setEnv({ OPENAI_API_KEY: KEY });
  const task = defineTask({
    name: 'totals',
    model: 'openai-compatible/m',
    baseUrl: stub.url,
    prompt: '{{text}}',
    schema: z.object({ total: z.number() }),
    onExhausted: { default: { total: -1 } },
    ...options,
  });
  async function run(words = 'Total 12') {
    const { output, history, defaulted } = await runFull(task, { text: words });
    const issues = history.flatMap((attempt) => attempt.issues);
    return { total: defaulted ? undefined : output.total, rules: issues.map(({ rule }) => rule), issues };
  }
  const limits = () => stub.requests.map(({ body }) => body.max_tokens ?? body.max_completion_tokens);
  return { ...stub, run, limits };
}
