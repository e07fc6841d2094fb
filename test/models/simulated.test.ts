import { generateText } from 'ai';
import { describe, expect, onTestFinished, test } from 'vitest';
import { textOf } from '../../src/core/conversation.js';
import { resolveModel } from '../../src/models/model.js';
import { simulated, startModelServer } from '../../src/testing.js';
import { fits, SCHEMAS } from './schemas.js';
import { ask, user } from './stub-provider.js';

const outcomeOf = (model, request) =>
  model.generate(ask(request)).then(
    (reply) => textOf(reply.parts),
    (fault) => fault.code,
  );
const again = (prompt) => [
  user(prompt),
  { role: 'assistant', parts: [{ type: 'text', text: 'x' }], model: 'm' },
  user('Fix it'),
];

test.for(Object.keys(SCHEMAS))('the good answer fits the schema %s, and the spoiled ones do not', async (name) => {
  const schema = SCHEMAS[name];
  const plan = ['wrong_label', 'missing_field', 'wrong_type', 'ok'];
  const model = await resolveModel(simulated({ plan }));
  for (const step of plan) {
    const text = await outcomeOf(model, { schema });
    expect(fits(schema, JSON.parse(text)), `${step}: ${text}`).toBe(step === 'ok');
  }
});

describe('in process', () => {
  test('the plan goes by call, then gives good replies', async () => {
    const plan = ['rate_limit', { text: 'a' }, 'bad_key', { value: [1] }];
    const model = await resolveModel(simulated({ plan, answer: ({ attempt }) => `good ${attempt}` }));
    const outcomes = [];
    for (let call = 0; call < 6; call++) outcomes.push(await outcomeOf(model));
    expect(outcomes).toEqual(['rate_limit', 'a', 'bad_key', '[1]', 'good 3', 'good 4']);
    expect(model).toMatchObject({ id: 'simulated', simulated: true });
  });

  test("in a job it goes by each item's attempt, and a provider's fault strikes each item once", async () => {
    const plan = ({ id }) => [{ text: `first ${id}` }, 'overloaded'];
    const model = await resolveModel(simulated({ plan, answer: ({ prompt, feedback }) => `${prompt}, ${feedback}` }));
    const outcomes = [];
    for (const [id, attempt] of [
      ['a', 2],
      ['b', 1],
      ['b', 2],
      ['a', 2],
      ['b', 1],
    ])
      outcomes.push(await outcomeOf(model, { origin: { id, attempt }, messages: again(id) }));
    expect(outcomes).toEqual(['overloaded', 'first b', 'overloaded', 'a, Fix it', 'first b']);
  });

  test('faults of the reply', async () => {
    const model = await resolveModel(simulated({ plan: ['cut_off', 'refusal', 'bad_json', 'bad_json', 'no_json'] }));
    const next = () => model.generate(ask({ schema: SCHEMAS.receipt }));
    expect([(await next()).finish, (await next()).finish]).toEqual(['cut_off', 'declined']);
    const texts = [await next(), await next(), await next()].map(({ parts }) => textOf(parts));
    expect(new Set(texts).size).toBe(3);
    for (const text of texts) expect(() => JSON.parse(text)).toThrow();
  });

  test('an unknown step is refused at once', () => {
    expect(() => simulated({ plan: ['badjson'] })).toThrow(/no step "badjson".*bad_json/);
  });

  test('it is an AI SDK model', async () => {
    expect((await generateText({ model: simulated({ plan: [{ text: 'Hi' }] }), prompt: '?' })).text).toBe('Hi');
  });
});

describe('as a server', () => {
  async function serve(options, modelOptions) {
    const server = await startModelServer(options);
    onTestFinished(server.close);
    return { server, model: await resolveModel('openai-compatible/m', { baseUrl: server.url, ...modelOptions }) };
  }

  test('it counts attempts by turns, and logs each call', async () => {
    const { server, model } = await serve({ plan: ['rate_limit', { text: 'bad' }], answer: () => 'good' });
    const outcomes = [
      await outcomeOf(model),
      await outcomeOf(model),
      await outcomeOf(model, { messages: again('Hello') }),
    ];
    expect(outcomes).toEqual(['rate_limit', 'bad', 'good']);
    expect(server.calls).toMatchObject([
      { prompt: 'Hello', attempt: 1, status: 429 },
      { attempt: 1, status: 200, body: { model: 'm' } },
      { attempt: 2, status: 200, feedback: 'Fix it' },
    ]);
  });

  test('it reads a schema from the prompt, and calls the required tool among others', async () => {
    const { model } = await serve({}, { structuredOutput: false });
    expect(await outcomeOf(model, { schema: SCHEMAS.label })).toBe('"yes"');
    const tools = [
      { name: 'search', schema: SCHEMAS.tree },
      { name: 'submit', schema: SCHEMAS.loose },
    ];
    const { parts } = await model.generate(ask({ tools, requiredTool: 'submit' }));
    expect(parts).toMatchObject([{ type: 'tool_call', name: 'submit', arguments: '{"a":"simulated"}' }]);
  });

  test('respond can hold a reply, and set its finish and usage', async () => {
    let release;
    const { server, model } = await serve({
      respond: () =>
        new Promise((resolve) => {
          release = resolve;
        }),
    });
    const reply = model.generate(ask());
    await server.waitForCalls(1);
    expect(server.calls[0].status).toBeUndefined();
    release({ text: 'half', finish: 'length', usage: { inputTokens: 7, outputTokens: 500 } });
    expect(await reply).toMatchObject({ finish: 'cut_off', usage: { inputTokens: 7, outputTokens: 500 } });
  });

  test('respond can give a raw response, a reset, or leave the call to the plan', async () => {
    const steps = [{ status: 503, headers: { 'retry-after': '2' }, body: 'Down' }, 'reset', undefined];
    const { model } = await serve({ respond: () => steps.shift(), plan: [{ text: 'planned' }] });
    await expect(model.generate(ask())).rejects.toMatchObject({ code: 'overloaded', retryAfterMs: 2000 });
    await expect(model.generate(ask())).rejects.toMatchObject({ code: 'network', maybeBilled: true });
    expect(await outcomeOf(model)).toBe('planned');
  });

  test.for([
    [{ role: 'assistant', content: ' ' }, /is empty/],
    [{ role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'f', arguments: '{}' } }] }, /No result follows/],
    [{ role: 'tool', tool_call_id: 'a', content: 'x' }, /answers no open/],
  ])('it refuses a conversation with %j', async ([message, complaint]) => {
    const { server } = await serve();
    const messages = [{ role: 'user', content: 'Hi' }, message, { role: 'user', content: 'Again' }];
    const response = await fetch(`${server.url}/chat/completions`, {
      method: 'POST',
      body: JSON.stringify({ messages }),
    });
    expect(response.status).toBe(400);
    expect((await response.json()).error.message).toMatch(complaint);
  });
});
