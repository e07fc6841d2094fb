import { describe, expect, test, vi } from 'vitest';
import {
  createRunner,
  ExhaustedError,
  NeedsReview,
  RetryableFailure,
  run,
  runFull,
  TerminalFailure,
  UsageError,
} from '../../src/index.js';

const throwing = (error) => () => {
  throw error;
};
const atLeast = (least) => (value) => {
  if (value < least) throw new RetryableFailure(`${value} is too small.`, { feedback: `Give ${least} or more.` });
};
const counting = { request: 1, invoke: (n) => n, applyFeedback: (_feedback, n) => n + 1 };

describe('run', () => {
  test('hands the feedback of every validator to applyFeedback, with no words of its own', async () => {
    const invoke = vi.fn((messages) => ({ size: messages.length }));
    const output = await run({
      request: ['question'],
      invoke,
      extract: (reply) => reply.size,
      validators: [atLeast(2), (size) => size > 1 || throwing(new RetryableFailure('Too short.'))()],
      applyFeedback: (feedback, messages) => [...messages, feedback],
    });
    expect(output).toBe(2);
    expect(invoke.mock.calls.map(([messages]) => messages)).toEqual([
      ['question'],
      ['question', 'Give 2 or more.\nToo short.'],
    ]);
  });

  test.each(['invoke', 'extract'])('retries a failure from %s, and resends the request as it was', async (stage) => {
    const failure = new RetryableFailure('Not yet.', { metadata: { code: 7 } });
    const flaky = vi.fn((value) => value).mockImplementationOnce(throwing(failure));
    const { output, history } = await runFull({ request: 'same', invoke: (value) => value, [stage]: flaky });
    expect(output).toBe('same');
    expect(history[0]).toMatchObject({ attempt: 1, failure: { metadata: { code: 7 } }, issues: [{ rule: stage }] });
    expect(flaky.mock.calls[1][1]).toEqual({ attempt: 2, lastFailure: failure, history: [history[0]] });
  });

  test("prefers a failure's own applyFeedback", async () => {
    const jump = new RetryableFailure('Jump.', { applyFeedback: (_feedback, n) => n + 100 });
    expect(await run({ ...counting, validators: [(n) => n > 1 || throwing(jump)()] })).toBe(101);
  });

  test.each([new TerminalFailure('No.'), new NeedsReview('Look.'), new TypeError('A bug.'), 'text'])(
    'rethrows %s as it is, even beside a retryable failure',
    async (error) => {
      const invoke = vi.fn(() => 1);
      await expect(runFull({ request: 1, invoke, validators: [atLeast(2), throwing(error)] })).rejects.toBe(error);
      expect(invoke).toHaveBeenCalledOnce();
    },
  );

  test.each([RangeError, [SyntaxError, RangeError], (error) => error.message === 'Far.'].map((each) => [each]))(
    'retryOn makes an ordinary error the next lastFailure, and no other (%#)',
    async (retryOn) => {
      const far = new RangeError('Far.');
      const invoke = (_request, { lastFailure }) => lastFailure ?? throwing(far)();
      expect(await run({ request: null, invoke, retryOn })).toBe(far);
      await expect(run({ request: null, invoke: throwing(new TypeError('Bug.')), retryOn })).rejects.toThrow(TypeError);
    },
  );

  test('throws the history when the attempts run out', async () => {
    const error = await run({ ...counting, validators: [atLeast(9)] }).catch((caught) => caught);
    expect(error).toBeInstanceOf(ExhaustedError);
    expect(error.message).toBe('No answer passed in 3 attempts. Last: 3 is too small.');
    expect(error.history.map(({ request }) => request)).toEqual([1, 2, 3]);
    expect(error.cause).toBe(error.history[2].failure);
  });

  test('runFull gives no output that failed, and a frozen history', async () => {
    const { output, exhausted, history } = await runFull({
      ...counting,
      validators: { big: atLeast(9) },
      maxAttempts: 2,
    });
    expect({ output, exhausted }).toEqual({ output: undefined, exhausted: true });
    expect(history[1]).toMatchObject({ output: 2, feedback: 'Give 9 or more.', issues: [{ rule: 'big' }] });
    for (const part of [history, history[0], history[0].issues, history[0].issues[0]])
      expect(Object.isFrozen(part)).toBe(true);
  });

  test('shows the observer every attempt, the last too', async () => {
    const seen = [];
    const { history } = await runFull({ ...counting, validators: [atLeast(2)], onAttempt: (each) => seen.push(each) });
    expect(seen).toHaveLength(2);
    expect(seen).toEqual(history);
  });

  test('an abort ends a call that ignores it, and is never retried', async () => {
    const controller = new AbortController();
    const reason = new Error('Stop.');
    const invoke = vi.fn(() => new Promise(() => controller.abort(reason)));
    const options = { request: 1, invoke, retryOn: Error, signal: controller.signal };
    await expect(run(options)).rejects.toBe(reason);
    await expect(run(options)).rejects.toBe(reason);
    expect(invoke).toHaveBeenCalledOnce();
  });

  test.each([
    [{ ...counting, max_attempts: 3 }, /unknown option "max_attempts".*maxAttempts/],
    [{ ...counting, maxAttempts: 0 }, /maxAttempts/],
    [{ request: 1 }, /invoke: expected a function/],
    [{ ...counting, validators: [1] }, /validators/],
    [{ ...counting, signal: {} }, /signal/],
    [undefined, /run: expected object/],
  ])('names a wrong option (%#)', async (options, message) => {
    await expect(run(options)).rejects.toThrow(UsageError);
    await expect(run(options)).rejects.toThrow(message);
  });
});

test('a runner takes overrides for one call only', async () => {
  const runner = createRunner({
    invoke: counting.invoke,
    applyFeedback: counting.applyFeedback,
    validators: [atLeast(3)],
  });
  expect(await runner.run(1, { validators: [atLeast(5)], maxAttempts: 5 })).toBe(5);
  expect(await runner.run(1, { validators: undefined })).toBe(3);
  expect(await runner.runFull(0)).toMatchObject({ exhausted: true });
  await expect(runner.run(1, { attempts: 2 })).rejects.toThrow(/unknown option "attempts"/);
});
