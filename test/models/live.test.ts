import { expect, test } from 'vitest';
import { textOf } from '../../src/core/conversation.js';
import { UsageError } from '../../src/core/errors.js';
import { resolveModel } from '../../src/models/model.js';
import { user } from './stub-provider.js';

const { AMENDS_LIVE_MODEL: name } = process.env;

test('a live provider takes a schema and a re-ask (two paid calls)', { timeout: 300_000 }, async (context) => {
  if (!name) context.skip('set AMENDS_LIVE_MODEL and its API key to call a live provider');
  const model = await resolveModel(name).catch((error) => {
    if (error instanceof UsageError) context.skip(error.message);
    throw error;
  });
  const schema = {
    type: 'object',
    properties: { total: { type: 'number' }, note: { type: 'string' } },
    required: ['total'],
  };
  const request = { schema, maxOutputTokens: 4000, messages: [user('Tea 3, cake 4. What is the total?')] };

  const first = await model.generate(request);
  expect(textOf(first.parts)).toMatch(/"total":\s*7\b/);
  expect(first.costUsd ?? 0).toBeLessThanOrEqual(model.worstCaseUsd(request) ?? 0);

  const messages = [
    ...request.messages,
    { role: 'assistant', parts: first.parts, model: model.id },
    user('Add a tip of 2.'),
  ];
  expect(textOf((await model.generate({ ...request, messages })).parts)).toMatch(/"total":\s*9\b/);
});
