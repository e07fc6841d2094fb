import { defineTask, RetryableFailure } from 'amends';
import { CALL_TIMEOUT_MS, CONCURRENCY, JOB, MAX_ATTEMPTS, MAX_OUTPUT_TOKENS, PRICES, rightTotal } from './scenario.js';

export default defineTask<{ total: number }>({
  name: JOB,
  model: 'openai-compatible/simulated',
  prompt: 'Give the total of item {{id}}.',
  schema: {
    type: 'object',
    properties: { mark: { type: 'string' }, total: { type: 'number' } },
    required: ['mark', 'total'],
  },
  validators: {
    totalIsRight({ total }, { input }) {
      if (total !== rightTotal(input.id)) throw new RetryableFailure('That is not the total.', { path: ['total'] });
    },
  },
  maxAttempts: MAX_ATTEMPTS,
  concurrency: CONCURRENCY,
  timeout: CALL_TIMEOUT_MS,
  maxOutputTokens: MAX_OUTPUT_TOKENS,
  prices: PRICES,
});
