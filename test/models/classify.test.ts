import { once } from 'node:events';
import { inspect } from 'node:util';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText } from 'ai';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { RetryableFailure } from '../../src/core/failures.js';
import { classify } from '../../src/models/faults/classify.js';
import { resolveModel } from '../../src/models/model.js';
import { startModelServer } from '../../src/testing.js';
import {
  anthropicBody,
  ask,
  chatBody,
  geminiBody,
  KEY,
  responsesBody,
  stubProvider,
  stubServer,
} from './stub-provider.js';

const caught = (promise) =>
  promise.then(
    () => expect.unreachable('the call should fail'),
    (error) => error,
  );
const failing = (status, error, headers) => () => ({
  status,
  headers,
  body: typeof error === 'string' ? error : { error },
});

async function faultFrom(provider, respond, request) {
  const { model, requests } = await stubProvider(`${provider}/m`, respond);
  const fault = await caught(model.generate(ask(request)));
  expect(requests).toHaveLength(1);
  return fault;
}

// biome-ignore format: one case a line
test.for([
  ['openai', 429, { code: 'project_spend_limit_exceeded', message: 'Limit.' }, 'job no_credit'],
  ['openai', 429, { code: 'slow_down', message: 'Ramp.' }, 'transient rate_limit'],
  ['openai', 403, { code: 'misalignment_policy_violation', message: 'No.' }, 'item content_filter'],
  ['openai', 403, { code: 'unsupported_country_region_territory', message: 'No.' }, 'job forbidden'],
  ['openai', 400, { code: 'invalid_image_format', message: 'No.' }, 'item bad_input'],
  ['openai', 400, { param: 'service_tier', message: 'No.' }, 'job bad_setting'],
  ['openai', 409, { message: 'Conflict.' }, 'transient server_error'],
  ['openai', 418, { message: 'Odd.' }, 'item unknown_request_error'],
  ['openai', 507, { message: 'Odd.' }, 'transient server_error'],
  ['openai', 502, '<html><title>Bad gateway</title></html>', 'transient overloaded'],
  ['openai', 308, '', 'job bad_url'],
  ['anthropic', 400, { type: 'invalid_request_error', message: 'You have reached your specified API usage limits.' }, 'job no_credit'],
  ['anthropic', 429, { type: 'rate_limit_error', message: 'No.', details: { error_code: 'enforced_spend_limit_reached' } }, 'job no_credit'],
  ['anthropic', 413, { type: 'request_too_large', message: 'No.' }, 'item request_too_large'],
  ['anthropic', 400, { type: 'invalid_request_error', message: 'Schema is too complex for compilation.' }, 'job bad_schema'],
  ['anthropic', 400, { type: 'invalid_request_error', message: 'messages.0.content.0.image.source.base64: image exceeds 5 MB' }, 'item bad_input'],
  ['anthropic', 400, { type: 'invalid_request_error', message: 'Output blocked by content filtering policy' }, 'item content_filter'],
  ['google', 429, { status: 'RESOURCE_EXHAUSTED', message: 'No.', details: [{ violations: [{ quotaId: 'RequestsPerDay' }] }, { retryDelay: '2s' }] }, 'job daily_quota'],
  ['google', 402, { status: 'RESOURCE_EXHAUSTED', message: 'No.' }, 'job no_credit'],
  ['google', 400, { status: 'FAILED_PRECONDITION', message: 'No.' }, 'job forbidden'],
  ['google', 504, { status: 'DEADLINE_EXCEEDED', message: 'No.' }, 'transient server_error'],
  ['openrouter', 402, { message: 'Insufficient credits', metadata: { limit_source: 'openrouter_in_flight_budget' } }, 'transient rate_limit'],
  ['openrouter', 402, { message: 'No.', metadata: { reason: 'weight_exceeds_budget' } }, 'item request_too_large'],
  ['openrouter', 402, { message: 'No.', metadata: { limit_source: 'openrouter_credits' } }, 'job no_credit'],
  ['openrouter', 403, { message: 'Flagged.', metadata: { reasons: ['violence'] } }, 'item content_filter'],
  ['openrouter', 404, { message: 'No endpoints.', metadata: { error_type: 'provider_unavailable' } }, 'job unknown_model'],
  ['openrouter', 429, { message: 'Rate limit exceeded: free-models-per-day' }, 'job daily_quota'],
  ['openrouter', 200, { code: 429, message: 'Busy.' }, 'transient rate_limit'],
  ['openrouter', 200, { code: 402, message: 'No.' }, 'job no_credit'],
  ['ollama', 404, '{"error":"model \'m\' not found"}', 'job unknown_model'],
  ['openai-compatible', 400, '{"object":"error","code":400,"message":"\'max_tokens\' is too large: 100. This model\'s maximum context length is 8192"}', 'item context_overflow'],
  ['openai-compatible', 500, { message: 'the request exceeds the available context size' }, 'item context_overflow'],
  ['openai-compatible', 400, { code: 'content_filter', param: 'prompt', message: 'Filtered.' }, 'item content_filter'],
  ['openai-compatible', 200, '<html>Sign in</html>', 'transient server_error'],
  ['openai-compatible', 200, '{"choices":[]}', 'transient server_error'],
  ['openai-compatible', 200, '{"choices":[{"mess', 'transient server_error'],
])('%s %i %j is %s', async ([provider, status, error, treatment]) => {
  const fault = await faultFrom(provider, failing(status, error));
  expect(`${fault.scope} ${fault.code}`).toBe(treatment);
  expect(fault.maybeBilled).toBe(status === 200 || status === 504);
});

test.for([
  ['server_error', 'transient'],
  ['rate_limit_exceeded', 'transient'],
  ['invalid_prompt', 'item'],
  ['data_residency_mismatch', 'job'],
])('a failed OpenAI response with %s has scope %s', async ([code, scope]) => {
  const body = responsesBody({ status: 'failed', error: { code, type: code, message: 'Failed.' } });
  expect(await faultFrom('openai', () => ({ body }))).toMatchObject({ scope, maybeBilled: true });
});

test.for([
  ['anthropic', anthropicBody({ stop_reason: 'refusal' }), 'declined'],
  ['anthropic', anthropicBody({ stop_reason: 'model_context_window_exceeded' }), 'declined'],
  ['anthropic', anthropicBody({ stop_reason: 'pause_turn' }), 'cut_off'],
  ['anthropic', anthropicBody({ stop_reason: 'schema_enforcement_failed' }), 'malformed'],
  ['google', geminiBody('MALFORMED_FUNCTION_CALL'), 'malformed'],
  ['google', geminiBody('LANGUAGE'), 'declined'],
  ['google', { promptFeedback: { blockReason: 'OTHER' } }, 'declined'],
  ['openai', responsesBody({ incomplete_details: { reason: 'content_filter' } }), 'declined'],
  ['openai-compatible', chatBody({ content: '{}' }, null), 'done'],
])('a finish from %s, case %$', async ([provider, body, finish]) => {
  const { model } = await stubProvider(`${provider}/m`, () => ({ body }));
  expect((await model.generate(ask())).finish).toBe(finish);
});

test.for([
  [{ 'retry-after-ms': '250.2', 'retry-after': '1' }, 251],
  [{ 'retry-after': '7' }, 7000],
  [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, 0],
  [{ 'retry-after': '-1' }, undefined],
  [{ 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '1m2.5s' }, 62_500],
  [{ 'x-ratelimit-remaining-tokens': '9', 'x-ratelimit-reset-tokens': '6m0s' }, undefined],
])('the wait in %j is %s ms', async ([headers, wait]) => {
  expect((await faultFrom('openai', failing(429, { message: 'Busy.' }, headers))).retryAfterMs).toBe(wait);
});

test('a refused output limit pauses the job, unless it was raised for this item', async () => {
  const refusal = failing(400, { param: 'max_tokens', message: 'max_tokens is too large: 100000.' });
  expect(await faultFrom('openai-chat', refusal)).toMatchObject({ scope: 'job', code: 'output_limit' });
  expect(await faultFrom('openai-chat', refusal, { raisedLimit: true })).toMatchObject({ scope: 'item' });
});

describe('an echoed key', () => {
  // It lands where a long message is cut, so that cutting before masking would leave its start.
  const echo = ({ headers }) => ({
    status: 401,
    body: {
      error: {
        message: `${'.'.repeat(485)}${Object.values(headers)
          .find((value) => value.includes(KEY))
          .replace('Bearer ', '')}`,
      },
    },
  });

  test.for(['openai', 'openai-chat', 'anthropic', 'google', 'openrouter'])('is masked for %s', async (provider) => {
    const fault = await faultFrom(provider, echo);
    expect(fault.message).toMatch(/\[redacted\].*Set a valid key/);
    expect(inspect(fault, { depth: null, showHidden: true })).not.toContain('planted');
  });

  test("is masked for a user's own model object, whose key is not in the environment", async () => {
    const { url } = await stubServer(failing(401, { message: `Wrong: ${KEY}` }));
    const model = await resolveModel(createOpenAI({ baseURL: url, apiKey: KEY })('m'));
    expect((await caught(model.generate(ask()))).message).toContain('Wrong: [redacted]');
  });
});

describe("errors from users' own clients", () => {
  const viaOpenAi = (baseURL, options) =>
    caught(
      new OpenAI({ baseURL, apiKey: KEY, maxRetries: 0 }).chat.completions.create(
        { model: 'm', messages: [] },
        options,
      ),
    );

  test("OpenAI's SDK", async () => {
    const broke = await stubServer(failing(429, { type: 'insufficient_quota', message: 'No.' }));
    expect(classify(await viaOpenAi(broke.url))).toMatchObject({ scope: 'job', code: 'no_credit' });
    const busy = await stubServer(failing(429, { message: 'Busy.' }, { 'retry-after': '3' }));
    expect(classify(await viaOpenAi(busy.url))).toMatchObject({ code: 'rate_limit', retryAfterMs: 3000 });
    const silent = await stubServer(() => new Promise(() => {}));
    expect(classify(await viaOpenAi(silent.url, { timeout: 20 }))).toMatchObject({
      code: 'timeout',
      maybeBilled: true,
    });
    expect(classify(await viaOpenAi(silent.url, { signal: AbortSignal.abort() }))).toBeUndefined();
  });

  test("Anthropic's SDK, which keeps the whole body under `error`", () => {
    const error = {
      type: 'error',
      error: { type: 'invalid_request_error', message: 'Your credit balance is too low.' },
    };
    const thrown = Object.assign(new Error('400'), { status: 400, headers: new Headers(), error });
    expect(classify(thrown)).toMatchObject({ scope: 'job', code: 'no_credit' });
  });

  test('an error event in a stream, which has no status', () => {
    const error = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
    const thrown = Object.assign(new Error('Overloaded'), { status: undefined, headers: new Headers(), error });
    expect(classify(thrown)).toMatchObject({ code: 'overloaded', maybeBilled: true });
  });

  test('the AI SDK, after retries of its own', async () => {
    const { url } = await stubServer(failing(503, { message: 'Down.' }, { 'retry-after-ms': '1' }));
    const model = createOpenAI({ baseURL: url, apiKey: KEY })('m');
    expect(classify(await caught(generateText({ model, prompt: 'Hi', maxRetries: 1 })))?.code).toBe('overloaded');
  });

  test('a refused connection was not billed, and a reset may have been', async () => {
    const closed = await stubServer();
    await once(closed.server.close(), 'close');
    for (const error of [await caught(fetch(closed.url)), await viaOpenAi(closed.url)])
      expect(classify(error)).toMatchObject({ code: 'network', maybeBilled: false });

    const server = await startModelServer({ respond: () => 'reset' });
    const error = await viaOpenAi(server.url);
    await server.close();
    expect(classify(error)).toMatchObject({ code: 'network', maybeBilled: true });
  });

  test.for([
    new TypeError('x is not a function'),
    new Error('rate limit of my own making'),
    Object.assign(new Error('missing'), { code: 'ENOENT' }),
    Object.assign(new Error('child failed'), { status: 1 }),
    Object.assign(new Error('mine'), { code: 'UNCERTAIN' }),
    new RetryableFailure('Bad link.', { cause: { status: 404 } }),
    AbortSignal.abort().reason,
    'text',
    null,
  ])('%s is no provider fault', (error) => {
    expect(classify(error)).toBeUndefined();
  });
});
