import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseDecision } from '../../src/core/decision.js';
import { assertJson } from '../../src/core/json.js';
import { runLoop } from '../../src/core/loop.js';
import { mayRetry, nextStep } from '../../src/core/policy.js';
import { dollars } from '../../src/core/text.js';
import { runValidators, verdictOf } from '../../src/core/verdict.js';
import { NeedsReview, RetryableFailure, TerminalFailure } from '../../src/index.js';

const throwing = (error) => () => {
  throw error;
};

test('whatever the replies, a round ends within its attempts, models and token ceiling', async () => {
  const finishes = fc.array(fc.constantFrom('done', 'cut_off', 'declined', 'malformed', 'none'), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(
      finishes,
      fc.integer({ min: 1, max: 6 }),
      fc.integer({ min: 1, max: 4 }),
      async (script, maxAttempts, models) => {
        const policy = { maxAttempts, models, maxOutputTokens: 100, outputTokenCeiling: 350, maxRepeats: 3 };
        const state = { request: null, history: [] };
        await runLoop(state, {
          invoke: async (_, history) => ({
            finish: script[history.length % script.length],
            ...nextStep(history, policy),
          }),
          validate: async () => ({ kind: 'retry', issues: [] }),
          applyFeedback: () => null,
          mayRetry: (history) => mayRetry(history, policy),
        });
        const replies = state.history.map(({ reply }) => reply);
        expect(replies.filter(({ finish }) => finish !== 'none').length).toBeLessThanOrEqual(maxAttempts);
        expect(replies.every(({ model, maxOutputTokens }) => model < models && maxOutputTokens <= 350)).toBe(true);
        const declining = replies
          .filter(({ finish }) => finish === 'none' || finish === 'declined')
          .map(({ model }) => model);
        expect(new Set(declining).size).toBe(declining.length);
      },
    ),
    { seed: 1 },
  );
});

describe('a verdict', () => {
  test('gathers every issue into one feedback that names the field, what was found and what is wanted', async () => {
    const validators = {
      price: throwing(new RetryableFailure('Too high.', { path: ['lines', 0, 'price'], feedback: 'Stay under 5.' })),
      fine() {},
      whole: async () => throwing(new RetryableFailure('A line is missing.'))(),
    };
    const value = { lines: [{ price: 9 }] };
    const { kind, issues, feedback } = verdictOf(await runValidators(validators, value, {}), value);
    expect([kind, issues.map(({ rule }) => rule)]).toEqual(['retry', ['price', 'whole']]);
    expect(feedback).toContain('- lines[0].price (you gave 9): Too high. Stay under 5.\n- A line is missing.');
  });

  test.each([
    ['review', throwing(new NeedsReview('x'))],
    ['fail', throwing(new TerminalFailure('x'))],
    ['task_error', throwing(new TypeError('x'))],
    ['task_error', () => false],
    ['fail', () => new TerminalFailure('x')],
  ])('is %s when that is the gravest, and then has no feedback', async (kind, graver) => {
    const verdict = verdictOf(await runValidators([throwing(new RetryableFailure('x')), graver], 1, {}));
    expect([verdict.kind, verdict.feedback]).toEqual([kind, undefined]);
  });
});

test.each([
  [{ a: [{ when: new Date(0) }] }, 'reply.a[0].when is an instance of Date'],
  [{ n: Number.NaN }, 'reply.n is NaN'],
  [[1n], 'reply[0] is a bigint'],
])('what is not JSON is named by its path', (value, message) => {
  expect(() => assertJson(value, 'reply')).toThrow(message);
});

test('any JSON is read as a decision or refused in words', () => {
  const nearly = fc.record(
    {
      action: fc.constantFrom('approve', 'retry', 'x'),
      by: fc.jsonValue(),
      revision: fc.jsonValue(),
      hint: fc.jsonValue(),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), nearly), (sent) => {
      const decision = parseDecision(sent);
      if (typeof decision === 'string') expect(decision).toMatch(/^A decision/);
      else expect(decision).toMatchObject({ action: sent.action, by: sent.by.trim() });
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('small amounts of money are not rounded to nothing', () => {
  expect([12.5, 0.1, 0.0314, 0.00042, 0, null].map(dollars)).toEqual([
    '$12.50',
    '$0.10',
    '$0.031',
    '$0.00042',
    '$0.00',
    'unknown',
  ]);
});
