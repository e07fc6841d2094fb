import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { textOf } from '../../src/core/conversation.js';
import { UsageError } from '../../src/core/errors.js';
import { resolveModel } from '../../src/models/model.js';
import { user } from './stub-provider.js';

const { AMENDS_LIVE_MODEL: name, AMENDS_LIVE_BATCH: withBatch } = process.env;
const POLL_MS = 20_000;
const BATCH_TIMEOUT_MS = 25 * 3_600_000;

const schema = {
  type: 'object',
  properties: { total: { type: 'number' }, note: { type: 'string' } },
  required: ['total'],
};
const request = { schema, maxOutputTokens: 4000, messages: [user('Tea 3, cake 4. What is the total?')] };

function withTip({ parts, model }) {
  return { ...request, messages: [...request.messages, { role: 'assistant', parts, model }, user('Add a tip of 2.')] };
}

async function liveModel(context, options) {
  if (!name) context.skip('set AMENDS_LIVE_MODEL and its API key to call a live provider');
  return resolveModel(name, options).catch((error) => {
    if (error instanceof UsageError) context.skip(error.message);
    throw error;
  });
}

test('a live provider takes a schema and a re-ask (two paid calls)', { timeout: 300_000 }, async (context) => {
  const model = await liveModel(context);
  const first = await model.generate(request);
  expect(textOf(first.parts)).toMatch(/"total":\s*7\b/);
  expect(first.costUsd ?? 0).toBeLessThanOrEqual(model.worstCaseUsd(request) ?? 0);
  expect(textOf((await model.generate(withTip(first))).parts)).toMatch(/"total":\s*9\b/);
});

test('a live provider answers a batch (one paid call, two paid lines)', {
  timeout: BATCH_TIMEOUT_MS,
}, async (context) => {
  if (!withBatch) context.skip('set AMENDS_LIVE_BATCH=1 to send a batch, which may take a day');
  const model = await liveModel(context, { delivery: 'batch' });
  const api = model.batches;
  await api.check();
  const lines = { question: await api.line(request), reask: await api.line(withTip(await model.generate(request))) };

  const [key, since] = [randomUUID().slice(0, 18), Date.now()];
  let status = await api.create(
    key,
    Object.entries(lines).map(([id, line]) => ({ id, ...line })),
  );
  const batch = { key, id: status.id };
  console.log(`Waiting for batch ${batch.id}.`);
  onTestFinished(() => api.cancel(batch).then(() => api.remove(batch)), 120_000);
  for (; status.state === 'running'; status = await api.poll(batch)) await sleep(POLL_MS);
  expect(status).toMatchObject({ state: 'completed', finished: 2 });
  // As after a crash that lost the answer to the create.
  expect(await api.find({ key, since, lines: 2 })).toMatchObject({ id: batch.id });

  const totals = {};
  for await (const result of api.results(batch)) {
    const { reply, fault } = await api.read(result, lines[result.id].note);
    if (fault) throw fault;
    totals[result.id] = JSON.parse(textOf(reply.parts)).total;
    expect(reply.usage.outputTokens).toBeGreaterThan(0);
  }
  expect(totals).toEqual({ question: 7, reask: 9 });
});
