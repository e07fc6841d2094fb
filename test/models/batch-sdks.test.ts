import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI, { toFile } from 'openai';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../src/testing.js';
import { scratch } from '../support/scratch.js';

// The vendors' own SDKs drive the stand-in here, so that it and Amends' clients cannot agree on a mistake.

const never = () => new Promise(() => {});
const jsonl = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join('');
const parse = (text) => text.trim().split('\n').map(JSON.parse);

async function serve(batches = {}) {
  const server = await startModelServer({
    respond: ({ prompt }) => (prompt === 'long' ? 'context_overflow' : { text: prompt.toUpperCase() }),
    batches: { pageSize: 1, ...batches },
  });
  onTestFinished(() => server.close());
  return server;
}

async function until(get, isDone) {
  for (;;) {
    const batch = await get();
    if (isDone(batch)) return batch;
  }
}

async function all(pages) {
  const entries = [];
  for await (const entry of pages) entries.push(entry);
  return entries;
}

describe("OpenAI's SDK", () => {
  const url = '/v1/chat/completions';
  const line = (id, more) => ({
    custom_id: id,
    method: 'POST',
    url,
    body: { model: 'm', messages: [{ role: 'user', content: id }] },
    ...more,
  });

  async function setUp(batches) {
    const sdk = new OpenAI({ baseURL: (await serve(batches)).url, apiKey: 'k', maxRetries: 0 });
    const upload = async (text, name = 'in.jsonl') =>
      sdk.files.create({ purpose: 'batch', file: await toFile(Buffer.from(text), name) });
    const create = async (text, more) =>
      sdk.batches.create({ input_file_id: (await upload(text)).id, endpoint: url, completion_window: '24h', ...more });
    const ended = ({ id }) =>
      until(
        () => sdk.batches.retrieve(id),
        ({ status }) => !['in_progress', 'cancelling'].includes(status),
      );
    const read = async (file) => parse(await (await sdk.files.content(file)).text());
    return { sdk, upload, create, ended, read };
  }

  test('sends, lists, reads and deletes', async () => {
    const { sdk, create, ended, read } = await setUp();
    const first = await create(jsonl([line('a'), line('long')]), { metadata: { tag: 't' } });
    const asResponse = line('b', { url: '/v1/responses', body: { model: 'm', input: 'b' } });
    const second = await ended(await create(jsonl([asResponse]), { endpoint: '/v1/responses' }));
    expect(first).toMatchObject({ status: 'validating', metadata: { tag: 't' }, request_counts: { total: 0 } });
    expect((await all(sdk.batches.list())).map(({ id }) => id)).toEqual([second.id, first.id]);

    const { output_file_id: output, error_file_id: errors, request_counts: counts } = await ended(first);
    expect(counts).toEqual({ total: 2, completed: 1, failed: 1 });
    expect(await read(output)).toMatchObject([
      {
        custom_id: 'a',
        error: null,
        response: { status_code: 200, body: { choices: [{ message: { content: 'A' } }] } },
      },
    ]);
    expect(await read(errors)).toMatchObject([{ custom_id: 'long', error: null, response: { status_code: 400 } }]);
    expect((await read(second.output_file_id))[0].response.body.output[0].content[0].text).toBe('B');
    expect((await sdk.responses.create({ model: 'm', input: 'c' })).output_text).toBe('C');

    for (const { id } of await all(sdk.files.list({ purpose: 'batch' }))) await sdk.files.delete(id);
    expect((await all(sdk.files.list())).map(({ purpose }) => purpose)).toEqual(Array(3).fill('batch_output'));
  });

  test('cancels, and meets a full queue only after the create', async () => {
    const { sdk, create, ended, read } = await setUp({ run: never, queueLines: 1 });
    const held = await create(jsonl([line('a')]));
    const { errors } = await ended(await create(jsonl([line('b')])));
    expect(errors.data).toMatchObject([{ code: 'token_limit_exceeded', line: null }]);
    expect((await sdk.batches.cancel(held.id)).status).toBe('cancelling');
    const cancelled = await ended(held);
    expect(cancelled).toMatchObject({ status: 'cancelled', output_file_id: null });
    expect(await read(cancelled.error_file_id)).toMatchObject([{ response: null, error: { code: 'batch_cancelled' } }]);
  });

  test('is refused what OpenAI refuses', async () => {
    const { upload, create, ended } = await setUp({ maxBytes: 1000 });
    const seconds = {
      invalid_json_line: '{"custom_id"\n',
      duplicate_custom_id: jsonl([line('a')]),
      missing_required_parameter: jsonl([{ custom_id: 'b', params: line('b').body }]),
      mismatched_model: jsonl([line('b', { body: { model: 'other' } })]),
      invalid_url: jsonl([line('b', { url: '/v1/responses' })]),
    };
    for (const [code, second] of Object.entries(seconds))
      expect((await ended(await create(jsonl([line('a')]) + second))).errors.data).toMatchObject([{ code, line: 2 }]);
    for (const wrong of [{ completion_window: '1h' }, { metadata: { n: 1 } }, { input_file_id: 'file-0' }])
      await expect(create(jsonl([line('a')]), wrong)).rejects.toMatchObject({ status: 400 });
    await expect(upload('{}', 'in.json')).rejects.toMatchObject({ status: 400 });
    await expect(upload(' '.repeat(1001))).rejects.toMatchObject({ status: 413 });
  });
});

describe("Anthropic's SDK", () => {
  const line = (id, more) => ({
    custom_id: id,
    params: { model: 'm', max_tokens: 10, messages: [{ role: 'user', content: id }], ...more },
  });

  async function setUp(script) {
    const baseURL = new URL((await serve(script)).url).origin;
    const { batches } = new Anthropic({ baseURL, apiKey: 'k', maxRetries: 0 }).messages;
    async function resultsOf({ id }) {
      await until(
        () => batches.retrieve(id),
        (batch) => batch.processing_status === 'ended',
      );
      return Object.fromEntries((await all(await batches.results(id))).map((each) => [each.custom_id, each.result]));
    }
    return { batches, resultsOf };
  }

  test('sends, lists, reads and deletes; bad params show only at the end', async () => {
    const { batches, resultsOf } = await setUp();
    const bad = [line('streamed', { stream: true }), line('beta', { betas: ['x'] }), line('none', { max_tokens: 0 })];
    const first = await batches.create({ requests: [line('a'), ...bad] });
    const second = await batches.create({ requests: [line('b')] });
    expect(first).toMatchObject({ results_url: null, request_counts: { processing: 4 } });
    expect((await all(batches.list())).map(({ id }) => id)).toEqual([second.id, first.id]);

    const errored = { type: 'errored', error: { type: 'error', error: { type: 'invalid_request_error' } } };
    expect(await resultsOf(first)).toMatchObject({
      a: { type: 'succeeded', message: { content: [{ text: 'A' }] } },
      ...Object.fromEntries(bad.map((each) => [each.custom_id, errored])),
    });
    await batches.delete(first.id);
    await expect(batches.retrieve(first.id)).rejects.toMatchObject({ status: 404 });
  });

  test('cancels, and is refused what Anthropic refuses', async () => {
    const { batches, resultsOf } = await setUp({ run: never, queueLines: 2 });
    for (const requests of [[], [line('a'), line('a')], [line('a/b')], [line('a'.repeat(65))]])
      await expect(batches.create({ requests })).rejects.toMatchObject({ status: 400 });
    const held = await batches.create({ requests: [line('a'), line('b')] });
    await expect(batches.create({ requests: [line('c')] })).rejects.toMatchObject({ status: 429 });
    await expect(batches.delete(held.id)).rejects.toMatchObject({ status: 400 });
    expect((await batches.cancel(held.id)).processing_status).toBe('canceling');
    expect(await resultsOf(held)).toEqual({ a: { type: 'canceled' }, b: { type: 'canceled' } });
  });
});

describe("Google's SDK", () => {
  const request = (text) => ({ contents: [{ role: 'user', parts: [{ text }] }] });

  async function setUp(script) {
    const baseUrl = new URL((await serve(script)).url).origin;
    const sdk = new GoogleGenAI({ apiKey: 'k', vertexai: false, httpOptions: { baseUrl } });
    const create = (src) => sdk.batches.create({ model: 'm', src, config: { displayName: 'mine' } });
    const ended = ({ name }) =>
      until(
        () => sdk.batches.get({ name }),
        ({ state }) => state !== 'JOB_STATE_RUNNING',
      );
    return { sdk, create, ended };
  }

  test('sends a file or inline lines, lists, reads and deletes', async () => {
    const { sdk, create, ended } = await setUp();
    const lines = ['a', 'long'].map((key) => ({ key, request: request(key) }));
    const file = await sdk.files.upload({ file: new Blob([jsonl(lines)]), config: { mimeType: 'application/jsonl' } });
    const first = await ended(await create(file.name));
    const second = await ended(await create([{ ...request('b'), metadata: { key: 'b' } }]));
    expect(first).toMatchObject({ state: 'JOB_STATE_SUCCEEDED', displayName: 'mine' });
    expect(second.dest.inlinedResponses[0].response.candidates[0].content.parts).toEqual([{ text: 'B' }]);
    expect((await all(await sdk.batches.list())).map(({ name }) => name)).toEqual([second.name, first.name]);

    const downloadPath = join(scratch(), 'results.jsonl');
    await sdk.files.download({ file: first.dest.fileName, downloadPath });
    expect(parse(await readFile(downloadPath, 'utf8'))).toMatchObject([
      { key: 'long', error: { code: 3 } },
      { key: 'a', response: { candidates: [{ content: { parts: [{ text: 'A' }] } }] } },
    ]);
    await sdk.files.delete({ name: file.name });
    await sdk.batches.delete({ name: first.name });
    expect(await all(await sdk.files.list())).toEqual([]);
    expect(await all(await sdk.batches.list())).toHaveLength(1);
  });

  test('cancels, and is refused a full queue', async () => {
    const { sdk, create, ended } = await setUp({ run: never, queueLines: 1 });
    const held = await create([request('a')]);
    await expect(create([request('b')])).rejects.toMatchObject({ status: 429 });
    await sdk.batches.cancel({ name: held.name });
    expect((await ended(held)).state).toBe('JOB_STATE_CANCELLED');
  });
});
