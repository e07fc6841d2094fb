import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { defineTask, grounded, RetryableFailure, runFull } from '../../src/index.js';
import { droppedValues } from '../../src/task/placeholders.js';
import { modelServer } from '../support/cli.js';

const text = 'Corner Shop, 5 March. Tea 4, cake 8. Total 12.';
const shape = { shop: z.string(), date: z.string(), prices: z.array(z.number()), total: z.number() };
const right = { shop: 'Corner Shop', date: '5 March', prices: [4, 8], total: 12 };
const timed = { ...right, date: '5 March 09:30' };

const refuse = (message, ...path) => {
  throw new RetryableFailure(message, { path });
};
const hasNoTime = ({ date }) => void (date.includes(':') && refuse('Leave out the time.', 'date'));
const sumOf = (prices) => prices.reduce((sum, price) => sum + price, 0);
const addsUp = ({ prices, tax = 0, total }) =>
  void (sumOf(prices) + tax !== total && refuse('Does not add up.', 'total'));

/** Runs a task whose model gives these replies in turn, and gives what it was sent. */
async function runWith(replies, more = {}) {
  const steps = replies.map((reply) => (typeof reply === 'string' ? reply : { value: reply }));
  const server = await modelServer({ plan: () => Array(9).fill(steps[server.calls.length - 1]) });
  const model = { model: 'ollama/llama3.2', baseUrl: server.url, maxAttempts: replies.length };
  const task = defineTask({ name: 't', prompt: '{{text}}', schema: z.object(shape), ...model, ...more });
  const result = await runFull(task, { text });
  const sent = server.calls.map(({ body, messages }) => ({
    fields: Object.keys(body.response_format.json_schema.schema.properties),
    answersShown: messages.filter(({ role }) => role === 'assistant').length,
    temperature: body.temperature,
  }));
  return { ...result, sent, calls: server.calls };
}

test('the first re-ask is a note after the prompt, for the field at fault, and the other fields are kept', async () => {
  const { output, calls, sent, history } = await runWith([timed, { ...right, shop: 'Spoilt' }], {
    validators: [hasNoTime],
  });

  expect(output).toEqual(right);
  expect(sent[1]).toEqual({ fields: ['date'], answersShown: 0, temperature: 0 });
  const note = 'Give only these fields:\n- date: Leave out the time.';
  expect(calls[1].messages.at(-1).content).toBe(`${text}\n\n${note}`);
  expect(calls[1]).toMatchObject({ prompt: text, feedback: note, attempt: 2 });
  expect(history[0]).toMatchObject({ output: timed, feedback: note });
});

test("with repair: 'whole', the model is shown its answer and gives all of it again", async () => {
  const former = { repair: 'whole', schemaInPrompt: true, temperature: null };
  const { calls, sent } = await runWith([timed, right], { validators: [hasNoTime], ...former });

  expect(sent[1]).toEqual({ fields: Object.keys(shape), answersShown: 1, temperature: undefined });
  expect(calls[1].messages[0].content).toContain('JSON Schema');
  expect(calls[1].feedback).toMatch(
    /^Your answer was not accepted:\n- date \(you gave .*\nGive the whole answer again/,
  );
});

describe('a rule covers', () => {
  const misread = { ...right, prices: [4, 3] };
  const all = Object.keys(shape);

  test('every field that it read, so a total is not bent to fit a misread price', async () => {
    const { output, sent } = await runWith([misread, right], { validators: [addsUp] });
    expect(output).toEqual(right);
    expect(sent[1]).toMatchObject({ fields: ['total', 'prices'], answersShown: 1 });
  });

  test('an optional field that the answer lacks, if it compares fields', async () => {
    const schema = z.object({ ...shape, tax: z.number().optional() });
    const { output } = await runWith([misread, { ...misread, tax: 5 }], { schema, validators: [addsUp] });
    expect(output).toEqual({ ...misread, tax: 5 });
  });

  test('such a field also when another rule objects to what it compares', async () => {
    const schema = z.object({ ...shape, tax: z.number().optional() });
    const { sent } = await runWith([misread, right], { schema, validators: [addsUp, grounded(['prices'])] });
    expect(sent[1]).toMatchObject({ fields: ['total', 'prices', 'tax'], answersShown: 1 });
  });

  test('only the nested fields that it read', async () => {
    const schema = z.object({ receipt: z.object(shape) });
    const validators = [
      ({ receipt }) => void (sumOf(receipt.prices) !== receipt.total && refuse('No.', 'receipt', 'total')),
    ];
    const { sent } = await runWith([{ receipt: misread }, { receipt: right }], { schema, validators });
    expect(sent[1].fields).toEqual(['receipt.total', 'receipt.prices']);
  });

  test.each([
    ['it names no field', { validators: [({ prices }) => void (prices[1] === 3 && refuse('No.'))] }],
    ['the value is frozen', { schema: z.object(shape).readonly(), validators: [addsUp] }],
    [
      'it is on an object of the schema',
      { schema: z.object(shape).refine((v) => sumOf(v.prices) === v.total, { path: ['total'] }) },
    ],
  ])('the whole answer if %s', async (_name, more) => {
    const { output, sent } = await runWith([misread, right], more);
    expect(output).toEqual(right);
    expect(sent[1]).toMatchObject({ fields: all, answersShown: 1 });
  });

  test.each([
    ['grounded', { validators: [grounded()] }],
    [
      'a rule on one field of the schema',
      { schema: z.object({ ...shape, total: z.number().refine((total) => total < 50) }) },
    ],
  ])('one value, if it is %s', async (_name, more) => {
    const { output, sent, calls } = await runWith([{ ...right, total: 99 }, { total: 12 }], more);
    expect(calls[1].feedback).not.toContain('99');
    expect(output).toEqual(right);
    expect(sent[1]).toMatchObject({ fields: ['total'], answersShown: 0 });
  });

  test('and a validator can still clone, print and change the value', async () => {
    const seen = [];
    const meddles = (value) => {
      seen.push(structuredClone(value), inspect(value));
      Object.assign(value, { total: 13, checked: true });
    };
    const { output } = await runWith([right], { validators: [meddles] });
    expect(seen).toEqual([right, inspect(right)]);
    expect(Object.getOwnPropertyDescriptors(output)).toEqual(
      Object.getOwnPropertyDescriptors({ ...right, total: 13, checked: true }),
    );
  });
});

test('a stated confidence is not kept from an answer that was refused', async () => {
  const more = {
    schema: z.object({ ...shape, sure: z.number() }),
    confidence: { field: 'sure' },
    validators: [hasNoTime],
  };
  const { confidence } = await runWith(
    [
      { ...timed, sure: 0.9 },
      { ...right, sure: 0.4 },
    ],
    more,
  );
  expect(confidence).toBe(0.4);
});

test('a reply that was cut off is shown', async () => {
  expect((await runWith(['cut_off', right])).sent[1]).toMatchObject({ fields: Object.keys(shape), answersShown: 1 });
});

describe('after the same answer', () => {
  const stubborn = (more) => runWith(Array(8).fill({ ...timed, total: 1 }), { maxRepeats: 8, ...more });

  test.each([
    ['one field', [hasNoTime], [0, 0, 2, 0, 3, 0, 3, 0]],
    ['several fields', [addsUp], [0, 1, 0, 3, 0, 3, 0, 3]],
  ])(
    "the form changes, and no request is sent twice, at the task's own temperature: %s",
    async (_name, validators, shown) => {
      const { sent, calls } = await stubborn({ validators, temperature: 0 });
      expect(sent.map(({ answersShown }) => answersShown)).toEqual(shown);
      expect(sent.every(({ temperature }) => temperature === 0)).toBe(true);
      expect(new Set(calls.map(({ body }) => JSON.stringify(body))).size).toBe(8);
    },
  );

  test('the default temperature of 0 is given up', async () => {
    const { sent } = await stubborn({ validators: [hasNoTime], maxAttempts: 3 });
    expect(sent.map(({ temperature }) => temperature)).toEqual([0, 0, undefined]);
  });
});

describe('answers that are meant to differ are not drawn at temperature 0', () => {
  test('the samples of a confidence', async () => {
    const { sent } = await runWith([right, right, right], { confidence: { samples: 3 } });
    expect(sent.map(({ temperature }) => temperature)).toEqual([0, undefined, undefined]);
  });

  test('the variants of an ask', async () => {
    const server = await modelServer();
    const judge = defineTask({
      name: 'j',
      model: 'ollama/llama3.2',
      baseUrl: server.url,
      prompt: '{{text}}',
      schema: z.object(shape),
    });
    const asks = async (_value, { ask }) => {
      await ask(judge, { text });
      await ask(judge, { text }, { variant: 1 });
    };
    await runWith([right], { validators: [asks] });
    expect(server.calls.map(({ body }) => body.temperature)).toEqual([0, undefined]);
  });
});

describe('a re-ask that is answered with its own words is refused', () => {
  const schema = z.object({ ...shape, shop: z.string().nullable().describe('The seller, not the buyer') });
  const isKnown = ({ shop }) => void (shop === 'Bad' && refuse('No such shop. It must be a trading name.', 'shop'));
  const askedAgain = (shops, more) =>
    runWith(
      ['Bad', ...shops].map((shop) => ({ ...right, shop })),
      { schema, validators: [isKnown], ...more },
    );

  test.each([
    'null',
    '…',
    'It must be a trading name',
    'shop: No such shop. It must be a trading name.',
    'The seller, not the buyer',
    'The seller, not the buyer, or null',
  ])('%s', async (echo) => {
    const { output, history } = await askedAgain([echo, echo, right.shop]);
    expect(history.map(({ issues }) => issues[0]?.rule)).toEqual([
      'isKnown',
      'copied_feedback',
      'copied_feedback',
      undefined,
    ]);
    expect(output).toEqual(right);
  });

  test('also in a whole answer', async () => {
    expect((await askedAgain(['null'], { repair: 'whole' })).exhausted).toBe(true);
  });

  test.each([
    ['null itself', null, 'No such shop.'],
    ['a value that the feedback offers', 'The Corner Shop Ltd', 'Use The Corner Shop Ltd.'],
    ['a value on a line of its own', 'The Corner Shop Ltd', 'Did you mean this?\nThe Corner Shop Ltd'],
    ['words of the source', 'Tea 4, cake 8', 'Tea 4, cake 8.'],
  ])('but not %s', async (_name, shop, message) => {
    const validators = [(value) => void (value.shop === 'Bad' && refuse(message, 'shop'))];
    expect((await askedAgain([shop], { validators })).output).toEqual({ ...right, shop });
  });
});

describe('a placeholder in the place of a refused value', () => {
  const isKnown = (message) => (value) => void (value.shop === 'Bad' && refuse(message, 'shop'));
  const askedAgain = (shops, { message = 'Not found in the catalogue.', ...more } = {}) =>
    runWith(
      ['Bad', ...shops].map((shop) => ({ ...right, shop })),
      { validators: { isKnown: isKnown(message) }, ...more },
    );
  const withShop = (shop) => ({ schema: z.object({ ...shape, shop }) });

  test.each(['', ' - ', 'N/A', 'Unknown', 'Not found', 'not stated in the text'])('is refused: "%s"', async (shop) => {
    const { output, history } = await askedAgain([shop, shop, right.shop]);
    expect(history.map(({ issues }) => issues[0]?.rule)).toEqual(['isKnown', 'placeholder', 'placeholder', undefined]);
    expect(output).toEqual(right);
  });

  test('does not get past grounded, in a list either', async () => {
    const schema = z.object({ names: z.array(z.string()) });
    const replies = [{ names: ['Tea', 'pie'] }, { 'names.1': '' }];
    expect((await runWith(replies, { schema, validators: [grounded()] })).exhausted).toBe(true);
  });

  test.each([
    ['the instructions offer it', 'N/A', { instructions: 'Where there is no shop: N/A.' }],
    ['the description offers it', '', withShop(z.string().describe('Empty if there is none'))],
    ['the feedback offers it', 'unknown', { message: 'Name a shop, or say "unknown".' }],
    ['it is a label', 'none', withShop(z.enum(['Bad', 'none']))],
    ['it is a sign that means something', '€', {}],
  ])('passes if %s', async (_name, shop, more) => {
    expect((await askedAgain([shop], more)).output).toEqual({ ...right, shop });
  });

  test('is not seen in an entry that was blank all along, and has moved up', async () => {
    const schema = z.object({ names: z.array(z.string()) });
    const replies = [{ names: ['pie', '', 'Tea'] }, { 'names.0': null }];
    expect((await runWith(replies, { schema, validators: [grounded()] })).output).toEqual({ names: ['', 'Tea'] });
  });
});

test('what a re-ask leaves out is flagged, unless it was no value or no field', () => {
  const line = z.object({ name: z.string(), note: z.string().nullable() });
  const maybe = z.string().nullish();
  const schema = z.toJSONSchema(z.object({ tax: maybe, tip: maybe, fee: maybe, lines: z.array(line) }));
  const [pie, tea] = [
    { name: 'pie', note: 'hot' },
    { name: 'Tea', note: null },
  ];
  const refused = { tax: '5', tip: '1', fee: 'N/A', stray: 'x', lines: [pie, tea] };
  const flagged = (answer) => droppedValues(answer, [refused, refused], schema).map(({ path }) => path.join('.'));

  expect(flagged({ tax: null, fee: null, lines: [tea] })).toEqual(['tax', 'tip', 'lines']);
  expect(flagged({ tax: '6', tip: '1', lines: [{ ...pie, note: null }, tea] })).toEqual(['lines.0.note']);
});

test('a note for a nested field says what the objects around it mean, and does not quote the refused value', async () => {
  const schema = z.object({ seller: z.object({ name: z.string() }).describe('Who is paid') }).describe('A receipt');
  const replies = [{ seller: { name: 'Made Up' } }, { 'seller.name': 'Corner Shop' }];
  const { output, calls } = await runWith(replies, { schema, validators: { inSource: grounded() } });
  expect(output).toEqual({ seller: { name: 'Corner Shop' } });
  expect(calls[1].messages[0].content).toMatch(/A receipt.*\nseller\.name: \(seller: Who is paid\)/);
  expect(calls[1].feedback).not.toContain('Made Up');
});

test('a neighbour does not take the place of the entry at fault, however it is spelt', async () => {
  const schema = z.object({ lines: z.array(z.object({ name: z.string(), price: z.number() })) });
  const [tea, cake] = [
    { name: 'Tea', price: 4 },
    { name: 'cake', price: 8 },
  ];
  const replies = [
    { lines: [tea, { ...cake, name: 'pie' }] },
    { 'lines.1': { ...tea, name: 'tea' } },
    { lines: [tea, cake] },
  ];
  const { output } = await runWith(replies, { schema, validators: [grounded()] });
  expect(output).toEqual({ lines: [tea, cake] });
});
