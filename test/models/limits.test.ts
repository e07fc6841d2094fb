import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ask, chatBody, refusal, says, stubProvider, stubTask, user } from './stub-provider.js';

const GOOD = '{"total":12}';
const prose = (characters) =>
  Array.from({ length: characters / 20 }, (_, at) => `Line ${at} of the bill.`)
    .join(' ')
    .slice(0, characters);
const tokensIn = ({ messages }) => Math.ceil(messages.map(({ content }) => content).join('').length / 4);
const ollama = (content, promptTokens) => ({
  body: { ...chatBody({ content }, 'stop', { prompt_tokens: promptTokens }), system_fingerprint: 'fp_ollama' },
});

describe('input that the server cut', () => {
  test.for([
    ['to half of a window', () => says(GOOD, 'stop', { prompt_tokens: 2050 })],
    ['to a whole window', () => ollama(GOOD, 4096)],
    ['to an odd length', () => says(GOOD, 'stop', { prompt_tokens: 3333 })],
  ])('%s is an overflow, though the answer fits', async ([, respond]) => {
    const { run, requests } = await stubTask(respond);
    const { total, issues } = await run(prose(88_000));
    expect(total).toBeUndefined();
    expect(issues).toMatchObject([{ rule: 'context_overflow', message: expect.stringContaining('the server cut it') }]);
    expect(requests.filter(({ body }) => body.messages)).toHaveLength(1);
  });

  test('is an overflow in a task that answers by a tool', async () => {
    const calls = [{ id: 'c', type: 'function', function: { name: 'submit', arguments: GOOD } }];
    const body = chatBody({ content: null, tool_calls: calls }, 'tool_calls', { prompt_tokens: 2050 });
    const { run } = await stubTask(() => ({ body }), { tool: 'submit' });
    expect((await run(prose(88_000))).rules).toEqual(['context_overflow']);
  });

  test.for([
    ['prose', prose(88_000), 26_000],
    ['prose that happens to fill a round number', prose(7000), 2048],
    ['a ruled form', `Total 12 ${'-'.repeat(40_000)}`, 700],
    ['padding', `Total${' '.repeat(40_000)}12`, 400],
    ['text for which the server makes a count up', prose(20_000), 10],
  ])('is not suspected of %s', async ([, text, tokens]) => {
    const { run } = await stubTask(() => says(GOOD, 'stop', { prompt_tokens: tokens }));
    expect((await run(text)).total).toBe(12);
  });

  test('by dropping the row from a re-ask is asked again without the earlier turns', async () => {
    const { run, requests } = await stubTask(
      ({ url, body }, number) => {
        if (url === '/api/ps') return { status: 404, body: {} };
        if (number === 1) return ollama(`{"total":"${prose(6000)}"}`, tokensIn(body));
        return body.messages.length > 2 ? ollama('{"total":99}', 1500) : ollama(GOOD, tokensIn(body));
      },
      { repair: 'whole' },
    );
    expect((await run(prose(12_000))).total).toBe(12);
    expect(requests.flatMap(({ body }) => body.messages?.length ?? [])).toEqual([2, 4, 2]);
  });

  const loaded = { body: { models: [{ name: 'm:latest', context_length: 1500 }] } };

  test.for([
    [1500, undefined],
    [1497, undefined],
    [1495, 12],
    [1280, 12],
  ])("is known by Ollama's own window: %i tokens and an answer of 5 give %s", async ([tokens, total]) => {
    const { run } = await stubTask(({ url }) => (url === '/api/ps' ? loaded : ollama(GOOD, tokens)));
    const result = await run(prose(6100));
    expect(result.total).toBe(total);
    if (!total) expect(result.issues[0].message).toContain('OLLAMA_CONTEXT_LENGTH');
  });

  test.for([
    [0, 99],
    [2, 12],
  ])('is known by what Ollama renders: with %i messages dropped, the total is %i', async ([dropped, total]) => {
    const replies = [`{"total":"${prose(3000)}"}`, '{"total":99}', GOOD];
    const respond = ({ url, body }) => {
      if (url === '/api/ps') return loaded;
      if (!body._debug_render_only) return ollama(replies.shift(), tokensIn(body));
      const kept = body.messages.slice(dropped).map(({ content }) => content);
      return {
        body: { ...chatBody({ role: '', content: '' }, null), _debug_info: { rendered_template: kept.join() } },
      };
    };
    expect((await (await stubTask(respond, { repair: 'whole' })).run(`Total 12. ${prose(1600)}`)).total).toBe(total);
  });
});

describe('a small window', () => {
  /** As vLLM does, it counts the output limit against the window. */
  const vllm = (window, answer) => (request, number) => {
    const input = tokensIn(request.body);
    const output = request.body.max_tokens;
    if (input + output <= window) return says(answer(number), 'stop', { prompt_tokens: input });
    return refusal(
      `This model's maximum context length is ${window} tokens. However, you requested ${input + output} tokens (${input} in the messages, ${output} in the completion).`,
    );
  };

  test('lowers the output limit for a short prompt, and remembers it for the next', async () => {
    const { run, requests } = await stubTask(vllm(4096, () => GOOD));
    expect(await run()).toMatchObject({ total: 12, rules: [] });
    expect((await run('Another total of 12')).total).toBe(12);
    expect(requests).toHaveLength(3);
  });

  test('still refuses a prompt that is itself too long', async () => {
    const { run, requests } = await stubTask(vllm(4096, () => GOOD));
    expect((await run(prose(20_000))).rules).toEqual(['context_overflow']);
    expect(requests).toHaveLength(1);
  });

  test('drops the oldest turns of a re-ask, and keeps the row and the latest', async () => {
    let replies = 0;
    const answer = () => (++replies < 3 ? `{"total":"reply ${replies} ${prose(4000)}"}` : GOOD);
    const { run, requests } = await stubTask(vllm(4096, answer), { maxOutputTokens: 1200 });
    expect((await run(prose(6000))).total).toBe(12);
    const [, row, kept, ...feedback] = requests.at(-1).body.messages;
    expect([row.content, kept.content.slice(0, 17), feedback.length]).toEqual([prose(6000), '{"total":"reply 2', 1]);
  });
});

describe('the output limit', () => {
  test.for([
    ['white space', `{"total":${' \n'.repeat(3000)}`],
    ['a loop', `{"total":12,"note":"${'and so on, '.repeat(1000)}`],
  ])('is not raised after %s', async ([, text]) => {
    const { run, limits, requests } = await stubTask(() => says(text, 'length', { completion_tokens: 4096 }));
    expect((await run()).rules).toEqual(['runaway', 'runaway', 'runaway']);
    expect(limits()).toEqual([4096, 4096, 4096]);
    expect(requests[1].body.messages[2].content.length).toBeLessThan(100);
  });

  test('does not spoil a whole answer that only white space follows', async () => {
    const { run } = await stubTask(() => says(GOOD + '\n'.repeat(3000), 'length'));
    expect(await run()).toMatchObject({ total: 12, rules: [] });
  });

  test.for([
    ['a label', `"pin_blocked"${'\n'.repeat(3000)}`, 'done'],
    ['a number', `12${' '.repeat(3000)}`, 'done'],
    ['a label, under a low limit', `"pin_blocked"\n\n${'\t'.repeat(11)}`, 'done'],
    ['a number that may have lost digits', '12', 'cut_off'],
    ['an answer that another may follow', `${GOOD}\n\n`, 'cut_off'],
    ['an open string', `"pin${' '.repeat(20)}`, 'cut_off'],
  ])('ends %s as it should', async ([, text, finish]) => {
    const { model } = await stubProvider('openai-compatible/m', () => says(text, 'length'));
    expect(await model.generate(ask({ maxOutputTokens: 20 }))).toMatchObject({ finish });
  });

  test('is raised for an answer that was getting somewhere, for that row alone', async () => {
    const cut = says(`{"total":12,"note":"${prose(16_000)}`, 'length', { completion_tokens: 4096 });
    const { run, limits } = await stubTask((_, number) => (number === 1 ? cut : says(GOOD)));
    await run();
    await run();
    expect(limits()).toEqual([4096, 8192, 4096]);
  });

  test.for([
    [{}, [4096, 25_000, 25_000]],
    [{ maxOutputTokens: 3000 }, [3000, 6000, 6000]],
    [{ outputTokenCeiling: 7000 }, [4096, 7000, 7000]],
  ])('that reasoning needs is remembered, within %j', async ([options, expected]) => {
    const { run, limits } = await stubTask(({ body: { max_tokens: limit } }) => {
      const usage = { completion_tokens: limit, completion_tokens_details: { reasoning_tokens: limit } };
      return limit < 5000 ? says('', 'length', usage) : says(GOOD);
    }, options);
    await run();
    expect(await run()).toMatchObject({ total: 12, rules: [] });
    expect(limits()).toEqual(expected);
  });

  test("is lowered to the model's maximum, unless the task chose it", async () => {
    const tooHigh = refusal('max_tokens is too large: 4096. This model supports at most 2048 completion tokens.');
    const respond = ({ body }) => (body.max_tokens > 2048 ? tooHigh : says(GOOD));
    const { run, limits } = await stubTask(respond);
    expect((await run()).total).toBe(12);
    expect(limits()).toEqual([4096, 2048]);
    const chosen = await stubTask(respond, { maxOutputTokens: 4096 });
    await expect(chosen.run()).rejects.toMatchObject({ scope: 'job', code: 'output_limit' });
  });
});

describe('the size and time of a reply', () => {
  function endless(response) {
    const write = () => response.write('x'.repeat(65_536), (error) => error || setImmediate(write));
    write();
  }

  test.for([
    ['an endless body', () => endless],
    ['9 MB of JSON', () => chatBody({ content: JSON.stringify({ total: 12, note: 'x'.repeat(9e6) }) })],
  ])('%s fails its row after one call, and no other', async ([, body]) => {
    const { run, requests } = await stubTask((_, number) => (number === 1 ? { body: body() } : says(GOOD)));
    expect((await run()).issues).toMatchObject([{ rule: 'reply_too_large', message: expect.stringContaining('8 MB') }]);
    expect(requests).toHaveLength(1);
    expect((await run()).total).toBe(12);
  });

  test('a row whose reply always trickles fails after two calls', async () => {
    const { run, requests } = await stubTask(() => ({ body: (response) => response.write('{"cho') }), {
      timeout: 1000,
    });
    expect((await run()).rules).toEqual(['slow_reply']);
    expect(requests).toHaveLength(2);
  });

  test('a body that has begun must end within 30 s, however long the call may take', async () => {
    const { model } = await stubProvider('ollama/m', () => ({ body: (response) => response.write('{"cho') }));
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());
    const fault = model.generate(ask({ messages: [user('Hi')] })).catch((error) => error);
    await vi.waitFor(() => timers.mock.calls.find(([, ms]) => ms === 30_000)[0](), 20_000);
    expect(await fault).toMatchObject({ code: 'slow_reply', maybeBilled: true });
  });
});
