import { describe, expect, onTestFinished, test } from 'vitest';
import { textOf } from '../../src/core/conversation.js';
import { resolveModel } from '../../src/models/model.js';
import { simulated, startModelServer } from '../../src/testing.js';
import { ask, KEY, refusal, setEnv, stubProvider, user } from './stub-provider.js';

const OPENAI = 'openai/gpt-6-luna';
const CLAUDE = 'anthropic/claude-haiku-4-5';
const GEMINI = 'google/gemini-2.5-flash';
const MODELS = [OPENAI, 'openai-chat/gpt-6-luna', CLAUDE, GEMINI];
const schema = { type: 'object', properties: { said: { type: 'string' } }, required: ['said'] };
const never = () => new Promise(() => {});
const setKey = (key) => setEnv({ OPENAI_API_KEY: key, ANTHROPIC_API_KEY: key, GOOGLE_GENERATIVE_AI_API_KEY: key });
const about = (words, more) => ask({ messages: [user(words)], schema, ...more });

async function setUp(id, options = {}) {
  const server = await startModelServer({ answer: ({ prompt }) => ({ said: prompt }), ...options });
  onTestFinished(() => server.close());
  setKey(KEY);
  const connect = () => resolveModel(id, { baseUrl: id === GEMINI ? server.googleUrl : server.url, delivery: 'batch' });
  const model = await connect();
  const api = model.batches;
  const notes = new Map();

  /** Sends a line for each prompt, whose id it also is. */
  async function send(key, prompts, more) {
    const lines = await Promise.all(
      prompts.map(async (each) => ({ id: each, ...(await api.line(about(each, more))) })),
    );
    for (const line of lines) notes.set(line.id, line.note);
    return { key, id: (await api.create(key, lines)).id };
  }
  async function ended(batch) {
    for (;;) {
      const status = await api.poll(batch);
      if (status.state !== 'running' && status.state !== 'cancelling') return status;
    }
  }
  async function collect(batch) {
    await ended(batch);
    const outcomes = {};
    for await (const result of api.results(batch))
      outcomes[result.id] = notes.has(result.id) ? await api.read(result, notes.get(result.id)) : 'unknown';
    return outcomes;
  }
  return { server, model, api, connect, send, ended, collect };
}

const kindsOf = (outcomes) => Object.fromEntries(Object.entries(outcomes).map(([id, { kind }]) => [id, kind]));
const once = (action, interception) => {
  const left = [interception];
  return (asked) => (asked === action ? left.pop() : undefined);
};

// Sonnet 4 is sent a schema as a tool.
describe.each([...MODELS, 'anthropic/claude-sonnet-4-20250514'])('a line for %s', (id) => {
  const tool = { schema: undefined, tools: [{ name: 'save', schema }], requiredTool: 'save' };
  test.for([
    ['an answer', 'ok', {}],
    ['a tool call', 'ok', tool],
    ['a patch', 'ok', { patchOf: [['said']] }],
    ['log probabilities', 'ok', { logprobs: 'optional' }],
    ['a cut-off', 'cut_off', {}],
    ['a refusal', 'refusal', {}],
  ])('gives %s as a direct call does, at half the price', async ([, step, more]) => {
    const { server, model, send, collect } = await setUp(id, { plan: [step] });
    const { costUsd, wouldCost, parts, ...direct } = await model.generate(about('a', more));
    const { reply } = (await collect(await send('k', ['a'], more))).a;

    expect(server.calls[1].body).toEqual(server.calls[0].body);
    const withoutIds = (list) => list.map((part) => ({ ...part, id: undefined }));
    expect({ ...reply, parts: withoutIds(reply.parts) }).toEqual({
      ...direct,
      ...(more.patchOf && { patchOf: more.patchOf }),
      parts: withoutIds(parts),
      costUsd: expect.closeTo(costUsd / 2, 12),
      wouldCost: { direct: costUsd, batch: wouldCost.batch },
    });
  });
});

describe.each(MODELS)('the batch API of %s', (id) => {
  const isOpenAi = id.startsWith('openai');

  test('joins results by id, keeps any text whole, and deletes all that it stored', async () => {
    const { server, api, collect, send } = await setUp(id, { answer: ({ prompt }) => ({ said: prompt + long }) });
    const long = 'é\u2028"\n😀'.repeat(30_000);
    await api.check();
    const batch = await send('k', ['a', 'b_1', 'c-2'], { instructions: long, maxOutputTokens: 60_000 });
    const said = Object.entries(await collect(batch)).map(([line, { reply }]) => [
      line,
      JSON.parse(textOf(reply.parts)).said,
    ]);
    expect(said).toEqual(['c-2', 'b_1', 'a'].map((line) => [line, line + long]));
    expect(server.calls[0].messages[0].content).toContain(long);

    await api.cancel(batch);
    await api.remove(batch);
    await api.remove(batch);
    expect(server.files).toEqual([]);
    expect(server.batches[0].deleted).toBe(!isOpenAi);
  });

  test('reads an error line as the fault of a direct call, and an empty line as one that may be billed', async () => {
    const steps = { long: 'context_overflow', down: 'overloaded', empty: { status: 200, body: {} } };
    const { send, collect } = await setUp(id, { respond: ({ prompt }) => steps[prompt] });
    expect(await collect(await send('k', ['long', 'down', 'empty', 'fine']))).toMatchObject({
      long: { fault: { code: 'context_overflow', scope: 'item' } },
      down: { fault: { code: 'overloaded', maybeBilled: false } },
      empty: { fault: { scope: 'transient', maybeBilled: true } },
      fine: { kind: 'reply' },
    });
  });

  test.for(['expired', 'cancelled'])('gives what a batch that was %s had finished', async (state) => {
    let begun;
    const running = new Promise((resolve) => {
      begun = resolve;
    });
    const run = (batch) =>
      batch
        .answer(1)
        .then(begun)
        .then(state === 'expired' ? () => state : never);
    const { api, send, ended, collect } = await setUp(id, { batches: { run } });
    const batch = await send('k', ['a', 'b']);
    await running;
    if (state === 'cancelled') await api.cancel(batch);
    expect(await ended(batch)).toMatchObject({ state, finished: 1 });
    expect(kindsOf(await collect(batch))).toEqual(id === GEMINI ? {} : { a: 'reply', b: 'not_run' });
  });

  test('finds a create whose answer was lost, among more than a page of others', async () => {
    let lose = true;
    const intercept = (action) => (action === 'create' && lose ? 'lose_answer' : undefined);
    const { server, api, send, ended } = await setUp(id, { batches: { intercept, pageSize: 2 } });
    const since = Date.now();
    await expect(send('lost', ['a'])).rejects.toMatchObject({ scope: 'transient', maybeBilled: true });
    lose = false;
    const others = await Promise.all(Array.from({ length: 4 }, (_, at) => send(`k${at}`, at ? ['a', 'b'] : ['a'])));
    await ended(others[0]);

    expect(await api.find({ key: 'lost', lines: 1, since })).toMatchObject({ id: server.batches[0].id });
    expect(await api.find({ key: 'unsent', lines: 1, since })).toBe('absent');
    expect(server.batches).toHaveLength(5);
  });

  test.for([
    [refusal('Oops', 500), { maybeBilled: true }],
    [{ status: 200, body: {} }, { maybeBilled: true }],
    [{ status: 200, body: '<html>' }, { maybeBilled: true }],
    [
      refusal(`Bad ${KEY}`),
      { code: 'batch_failed', maybeBilled: false, message: expect.stringContaining('[redacted]') },
    ],
    [refusal('No', 400, { code: 'billing_hard_limit_reached' }), { code: 'no_credit', maybeBilled: false }],
    [refusal('Big', 413), { code: 'batch_too_large', maybeBilled: false }],
    [refusal('What?', 404), { code: 'no_batches', maybeBilled: false }],
  ])('says whether a refused create may have made a batch, and sends it once: %j', async ([response, fault]) => {
    const { server, api, send } = await setUp(id, { batches: { intercept: once('create', response) } });
    await expect(send('k', ['a'])).rejects.toMatchObject(fault);
    expect(server.batches).toEqual([]);
    await api.remove({ key: 'k' });
    expect(server.files).toEqual([]);
  });

  test('names a full queue, at the create or later', async () => {
    const { send, ended } = await setUp(id, { batches: { queueLines: 2, run: never } });
    await send('k1', ['a', 'b']);
    const fault = await send('k2', ['c']).then(
      async (batch) => (await ended(batch)).fault,
      (error) => error,
    );
    expect(fault).toMatchObject({ code: 'queue_full', scope: 'transient', maybeBilled: false });
  });

  test('says that another key cannot see a batch', async () => {
    const { api, send, connect } = await setUp(id);
    const batch = await send('k', ['a']);
    setKey('another-key');
    const { batches } = await connect();
    expect(batches.account).not.toBe(api.account);
    for (const asked of [() => batches.poll(batch), () => batches.cancel(batch)])
      await expect(asked()).rejects.toMatchObject({ code: 'batch_unseen', scope: 'job' });
  });

  test('never takes results that were cut short for all of them', async () => {
    const { send, collect } = await setUp(id, { batches: { intercept: once('results', 'cut_short') } });
    const batch = await send('k', ['a', 'b', 'c']);
    await expect(collect(batch)).rejects.toMatchObject({ scope: 'transient', maybeBilled: false });
    expect(Object.keys(await collect(batch))).toHaveLength(3);
  });

  test('passes on a line that is not JSON without an id', async () => {
    const { send, collect } = await setUp(id, { batches: { results: (lines) => ['{"custom_id": "a', ...lines] } });
    expect(await collect(await send('k', ['a']))).toMatchObject({ undefined: 'unknown', a: { kind: 'reply' } });
  });
});

test('a lost upload cannot have made a batch, and a file that is not found at first is waited for', async () => {
  const [upload, create] = [once('upload', 'lose_answer'), once('create', refusal('File file-1 could not be found.'))];
  const { server, send } = await setUp(OPENAI, {
    batches: { intercept: (action) => upload(action) ?? create(action) },
  });
  await expect(send('k1', ['a'])).rejects.toMatchObject({ code: 'network', maybeBilled: false });
  await send('k2', ['a']);
  expect(server.batches).toHaveLength(1);
});

test('a batch that OpenAI fails says why', async () => {
  const { send, ended } = await setUp(OPENAI, { batches: { run: () => ({ failed: 'model_not_found' }) } });
  expect((await ended(await send('k', ['a']))).fault).toMatchObject({
    code: 'batch_failed',
    message: expect.stringContaining('model_not_found'),
  });
});

test('a running batch of Anthropic is not taken for ours, nor for absent', async () => {
  const { api, send } = await setUp(CLAUDE, { batches: { run: never } });
  const { id } = await send('other', ['a']);
  const lost = { key: 'lost', lines: 1, since: Date.now() };
  expect(await api.find(lost)).toBe('undecided');
  expect(await api.find({ ...lost, others: [id] })).toBe('absent');
  expect(await api.find({ ...lost, since: Date.now() + 3_600_000 })).toBe('absent');
});

test("Anthropic's beta flags go with the batch, and a tier with no line", async () => {
  const { server, send, collect } = await setUp(CLAUDE);
  const providerOptions = { anthropic: { anthropicBeta: ['some-beta'], speed: 'fast' } };
  expect(kindsOf(await collect(await send('k', ['a'], { providerOptions })))).toEqual({ a: 'reply' });
  expect(server.batches[0].headers['anthropic-beta']).toContain('some-beta');
});

test('a download that is redirected to another server goes there without the key', async () => {
  const elsewhere = await stubProvider(GEMINI, () => ({ body: '{"key":"a","error":{"code":1}}\n' }));
  const intercept = once('results', { status: 302, headers: { location: `${elsewhere.url}/signed` } });
  const { send, collect } = await setUp(GEMINI, { batches: { intercept } });
  expect(await collect(await send('k', ['a']))).toEqual({ a: { kind: 'not_run' } });
  expect(JSON.stringify(elsewhere.requests)).not.toContain(KEY);
});

test('nothing is sent if the lines are too many, repeat an id, or cannot all be made', async () => {
  const actions = [];
  const { api } = await setUp(OPENAI, { batches: { intercept: (action) => void actions.push(action) } });
  const line = (id) => ({ id: String(id), body: '{}', note: {} });
  function* broken() {
    yield line(1);
    throw new Error('The ledger is gone.');
  }
  const many = Array.from({ length: api.limits.lines + 1 }, (_, at) => line(at));
  await expect(api.create('k', many)).rejects.toMatchObject({ code: 'batch_too_large' });
  await expect(api.create('k', [line(1), line(1)])).rejects.toThrow('repeated');
  await expect(api.create('k', broken())).rejects.toThrow('The ledger is gone.');
  expect(actions).toEqual([]);
});

test('a model or a server with no batch route is refused', async () => {
  for (const spec of ['simulated', simulated(), 'ollama/m', 'openrouter/openai/gpt-6-luna'])
    await expect(resolveModel(spec, { delivery: 'batch', keyless: true })).rejects.toThrow('has no batch route');
  const { model } = await stubProvider('openai-compatible/m', () => refusal('Not Found', 404), { delivery: 'batch' });
  await expect(model.batches.check()).rejects.toMatchObject({ code: 'no_batches', scope: 'job' });
});
