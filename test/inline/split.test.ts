import { expect, test } from 'vitest';
import { z } from 'zod';
import { grounded, RetryableFailure, run, runFull } from '../../src/index.js';
import { modelServer } from '../support/cli.js';
import { ORDERS, ordersOf, ordersTask, ordersText, readOrders } from '../support/orders.js';

const text = ordersText(4);
const RIGHT = { buyer: 'Acme', orders: ordersOf(4) };
const serverThat = (respond) => modelServer({ respond: (call) => respond(call) ?? { value: readOrders(call) } });
const about = (code, { prompt }) => prompt.includes(`Order ${code} `);

test('parts run side by side, and each gets its own feedback', async () => {
  const server = await modelServer({
    async respond(call) {
      await server.waitForCalls(4);
      return about('P3', call) && call.attempt === 1 ? 'no_json' : { value: readOrders(call) };
    },
  });
  expect(await run(ordersTask(server), { text })).toEqual(RIGHT);
  expect(server.calls).toHaveLength(5);
});

test('a validator judges the merged answer, and only the part at fault is asked again', async () => {
  const wrong = { value: { orders: [{ code: 'P3', price: 999 }] } };
  const server = await serverThat((call) => (about('P3', call) && !call.feedback ? wrong : undefined));
  expect(await run(ordersTask(server, { validators: { grounded: grounded() } }), { text })).toEqual(RIGHT);
  expect(server.calls.slice(4)).toMatchObject([
    { feedback: expect.stringContaining('orders[0].price (you gave 999)') },
  ]);
});

test("an issue that is no part's own ends the round, and buys nothing again", async () => {
  const server = await serverThat(() => undefined);
  const { exhausted, history } = await runFull(ordersTask(server), { text: text.replace('Buyer', 'Payer') });
  expect([exhausted, server.calls.length]).toEqual([true, 4]);
  expect(history).toMatchObject([{ issues: [{ rule: 'schema', path: ['buyer'] }] }]);
});

test('a part that never passes is marked, and the rest is filled in', async () => {
  const server = await serverThat((call) => (about('P2', call) ? 'no_json' : undefined));
  const { exhausted, history } = await runFull(ordersTask(server), { text });
  const [{ issues, output }] = history;
  expect([exhausted, output.orders]).toEqual([true, ordersOf(4).toSpliced(1, 1)]);
  expect(issues).toMatchObject([
    { rule: 'part', message: expect.stringMatching(/^Part 2 of 4 \(page 2, from "Continued/) },
  ]);
  expect(text.slice(issues[0].places[0].start, issues[0].places[0].end)).toBe(`${text.split('\f')[1]}\f`);
});

test('single values that disagree are an issue with both places, unless merge settles it', async () => {
  const server = await serverThat(() => undefined);
  const row = { text: text.replace(/Continued...(?= Order P4)/, 'Buyer: Bolt.') };
  const [{ issues }] = (await runFull(ordersTask(server), row)).history;
  expect(issues).toMatchObject([
    { path: ['buyer'], message: 'The parts disagree: "Acme" (page 1) and "Bolt" (page 4).' },
  ]);
  expect(issues[0].places.map(({ start, end }) => row.text.slice(start, end))).toEqual(['Acme', 'Bolt']);

  const merge = (parts, { merged }) => ({ ...merged, buyer: parts.findLast(({ buyer }) => buyer).buyer });
  expect(await run(ordersTask(server, { merge }), row)).toEqual({ ...RIGHT, buyer: 'Bolt' });
  const first = (parts, { merged }) => ({ ...merged, buyer: parts[0].buyer });
  expect(await run(ordersTask(server, { merge: first }), row)).toEqual(RIGHT);
  const ofOrders = (parts, { merged }) => ({ ...merged, orders: parts.flatMap(({ orders }) => orders) });
  expect((await runFull(ordersTask(server, { merge: ofOrders }), row)).history[0].issues).toEqual(issues);
});

const TOO_LONG = {
  status: 400,
  body: { error: { code: 'context_length_exceeded', message: 'The input is too long.' } },
};

test.each([
  ['a part that overflows the window', 200, TOO_LONG],
  ['a row of one part that overflows the window', 8000, TOO_LONG],
  ['a part whose answer is cut off', 200, 'cut_off'],
])('%s is halved until it fits', async (_, tokens, refusal) => {
  const server = await serverThat(({ prompt }) => (prompt.length > 400 ? refusal : undefined));
  const task = ordersTask(server, { split: { tokens, overlap: 15 } });
  expect(await run(task, { text: ordersText(30) })).toEqual({ buyer: 'Acme', orders: ordersOf(30) });
});

test('halving ends where the text is not what overflows', async () => {
  const server = await serverThat(() => TOO_LONG);
  const { exhausted, history } = await runFull(ordersTask(server, { split: {} }), { text });
  expect([exhausted, history.at(-1).issues[0].rule]).toEqual([true, 'part']);
});

test('a short row is asked about whole, with feedback from every validator', async () => {
  const server = await serverThat(() => undefined);
  const second = (_value, { attempt }) => (attempt === 1 ? new RetryableFailure('Look again.') : undefined);
  expect(await run(ordersTask(server, { split: {}, validators: [second] }), { text })).toEqual(RIGHT);
  expect(server.calls.map(({ prompt }) => prompt)).toEqual([text, text]);
});

test('each further sample asks about every part afresh', async () => {
  const server = await serverThat((call) =>
    server.calls.indexOf(call) >= 4 && about('P1', call)
      ? { value: { ...readOrders(call), buyer: 'Bolt' } }
      : undefined,
  );
  const { confidence } = await runFull(ordersTask(server, { confidence: { samples: 3 } }), { text });
  expect([server.calls.length, confidence < 1]).toEqual([12, true]);
});

test('what no part states becomes null, missing or the default, as the schema has it', async () => {
  const schema = z.object({
    buyer: z.string(),
    seller: z.object({ name: z.string() }).nullable(),
    terms: z.object({ days: z.number().nullable(), notes: z.array(z.string()) }),
    note: z.string().optional(),
    currency: z.string().default('EUR'),
  });
  const server = await serverThat((call) => ({
    value: { buyer: readOrders(call).buyer, seller: { name: null }, note: null },
  }));
  expect(await run(ordersTask(server, { schema }), { text })).toEqual({
    buyer: 'Acme',
    seller: null,
    terms: { days: null, notes: [] },
    currency: 'EUR',
  });
});

test.each([
  [{ split: { tokens: 100, overlap: 100 } }, /"overlap" must be less/],
  [{ split: undefined, merge: () => ({}) }, /"merge" needs "split"/],
  [{ confidence: 'logprobs' }, /no log probabilities/],
  [{ attach: 'file' }, /attach: 'file' leaves out/],
])('refuses %j', (options, message) => {
  expect(() => ordersTask({ url: 'http://127.0.0.1/v1' }, options)).toThrow(message);
});

test('two parts that read one place differently make an issue, unless a validator knows which is wrong', async () => {
  const misread = (call) => ({
    orders: readOrders(call).orders.map((order) => (order.code === 'P2' ? { ...order, price: 7 } : order)),
  });
  const server = await serverThat((call) =>
    about('P3', call) && !call.feedback ? { value: misread(call) } : undefined,
  );
  const split = { tokens: 28, overlap: 14 };
  const { exhausted, history } = await runFull(ordersTask(server, { split }), { text });
  expect([exhausted, history[0].issues]).toMatchObject([
    true,
    [{ rule: 'parts_disagree', path: ['orders', 2], message: expect.stringContaining('page 2') }],
  ]);
  expect(await run(ordersTask(server, { split, validators: [grounded()] }), { text })).toEqual(RIGHT);
});

test('the part at fault is asked again where a transform has moved the entries', async () => {
  const wrong = { value: { orders: [{ code: 'P4', price: 999 }] } };
  const server = await serverThat((call) => (about('P4', call) && !call.feedback ? wrong : undefined));
  const schema = ORDERS.extend({ orders: ORDERS.shape.orders.transform((orders) => orders.toReversed()) });
  const { orders } = await run(ordersTask(server, { schema, validators: [grounded()] }), { text });
  expect([orders, server.calls.length]).toEqual([ordersOf(4).toReversed(), 5]);
});

test('pages that are alike give their entries once each', async () => {
  const server = await serverThat(() => undefined);
  const { orders } = await run(ordersTask(server), { text: ordersText(1).repeat(3) });
  expect(orders).toEqual(Array(3).fill(ordersOf(1)[0]));
});
