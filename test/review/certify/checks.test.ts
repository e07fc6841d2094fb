import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { verify } from '../../../src/client/index.js';
import { RetryableFailure } from '../../../src/index.js';
import { scratch } from '../../support/scratch.js';
import { byId, finishedJob } from './support.js';

const receipt = z.object({ shop: z.string(), total: z.number(), note: z.string().optional() });
const stored = { shop: 'Acme', total: 7531 };
const text = () => 'Acme or Zenith. Total 7531 or 8642.';

/** One row, so that every value with a target is checked. */
async function asked(maxError, { answer = stored, ...definition } = {}) {
  const desk = await finishedJob({ schema: receipt, ...definition }, { r0: answer }, { text });
  await desk.certify(maxError);
  return desk;
}
const resultOf = async (desk) => (await desk.results()).r0;

describe('a blind check', () => {
  test('asks only about the values drawn, and nothing that a reviewer can read gives them away', async () => {
    const desk = await asked({ total: 0.01 });
    const item = await desk.item('r0');
    expect(item.review).toEqual({ reason: 'certificate', paths: [['total']], blind: [['total']], candidates: [] });
    expect(item.draft.value).toEqual({ shop: 'Acme' });
    expect(item.spans.map(({ path }) => path)).toEqual([['shop']]);
    const { input, schema, key, updatedAt, cause, ...rest } = item;
    const { client } = desk;
    const others = [await desk.results({ withHistory: true }), await client.review.decisions('receipts')];
    expect(JSON.stringify([rest, others])).not.toContain('7531');
  });

  test('takes no approval without a value, and none by a model', async () => {
    const desk = await asked(0.01);
    expect(await desk.approve('r0', undefined)).toMatchObject({ applied: false, refusal: { code: 'blind' } });
    expect(await desk.approve('r0', {})).toMatchObject({ applied: false, refusal: { code: 'schema' } });
    expect(await desk.approve('r0', stored, 'model:large')).toMatchObject({ refusal: { code: 'blind' } });
  });

  test('says nothing of the rules, which may quote the answer', async () => {
    function known({ total }) {
      if (total !== 7531) throw new RetryableFailure('It is 7531.');
    }
    const desk = await asked({ total: 0.01 }, { validators: { known } });
    const checked = await desk.client.review.check('receipts', 'r0', { total: 1 }, { task: desk.task });
    expect(checked).toEqual({ fitsSchema: true, issues: [] });
    const outcome = await desk.approve('r0', { total: 1 });
    expect(outcome.applied).toBe(true);
    expect(JSON.stringify(outcome)).not.toContain('7531');
    expect(await desk.approve('r0', { total: 1 })).toMatchObject({ refusal: { code: 'rules' } });
  });

  test('that agrees leaves the result as it was, and reads no other path', async () => {
    const desk = await finishedJob({ schema: receipt }, { r0: stored });
    const before = await resultOf(desk);
    const { id } = await desk.certify({ shop: 0.01 });
    await desk.approve('r0', { shop: ' ACME', total: 1 });
    expect(await resultOf(desk)).toEqual({ ...before, certificate: id });
    expect((await desk.certificate()).statement).toBe(
      'Certified: in 1 row, at most 1% of the 1 value in shop is wrong, with 95% certainty. People made 0 reviews, 1 check and 0 second looks; 0 rows corrected. It does not cover total and note. It rests on the checks alone, and on no ordinary review.',
    );
  });

  test('finds a field that the schema has required since the result was made', async () => {
    const desk = await finishedJob({ schema: receipt }, {});
    await desk.add({ r0: { shop: 'Acme' } }, { status: 'approved', decidedBy: 'ben', taskVersion: 'v0' });
    await desk.certify(0.01);
    await desk.approve('r0', stored);
    expect(await desk.approve('r0', { shop: 'Acme' })).toMatchObject({ refusal: { code: 'schema' } });
    await desk.approve('r0', stored);
    expect(await resultOf(desk)).toMatchObject({ value: stored, certificate: expect.any(String) });
  });

  test('takes eight values at a time, and keeps the rest from sight meanwhile', async () => {
    const answer = byId(10, (at) => at);
    const desk = await asked({ '*': 0.01 }, { answer, schema: z.object(byId(10, () => z.number())) });
    const seen = await desk.work(() => answer);
    expect(seen.map(({ review }) => review.blind.length)).toEqual([8, 2]);
    expect(seen[0].draft.value).toEqual({});
    expect(await desk.certificate()).toMatchObject({ state: 'certified', shown: [], work: { checks: 10 } });
  });

  test("withholds the model's own words, which may spell the value out", async () => {
    const answer = { ...stored, note: 'Adding everything up seems to give 7531 in all' };
    const desk = await asked({ total: 0.01 }, { answer });
    expect((await desk.item('r0')).draft.value).toEqual({ shop: 'Acme' });
    await desk.work(() => ({ total: 8642 }));
    expect((await resultOf(desk)).value).toEqual({ ...answer, total: 8642 });
  });
});

describe('free text, which may spell a blind value out', () => {
  const answer = { ...stored, note: 'The customer seems to have paid 7531 in all' };

  test('is checked after the blind values of a whole result, and the statement says that it was shown', async () => {
    const desk = await asked(0.01, { answer });
    const seen = await desk.work(({ draft }) => ({ ...draft.value, ...stored }));
    expect(seen.map(({ review, draft }) => [review.paths, review.blind, draft.value])).toEqual([
      [null, [['shop'], ['total']], {}],
      [[['note']], [], answer],
    ]);
    expect(JSON.stringify(seen[0])).not.toContain('customer');
    const certificate = await desk.certificate();
    expect(certificate).toMatchObject({ state: 'certified', corrected: 0, work: { checks: 1 } });
    expect(certificate.statement).toContain('blind but for note, which the checker was shown');
    expect(await resultOf(desk)).toMatchObject({ status: 'approved', value: answer });
  });

  test.each([
    ['a blind value', { total: 8642 }],
    ['the text', { note: 'Paid in cash' }],
    ['both', { total: 8642, note: 'Paid in cash' }],
  ])('is kept from a second look, and one check corrects %s', async (_, correction) => {
    const [desk, truth] = [await asked(0.01, { answer }), { ...answer, ...correction }];
    const seen = await desk.work(({ review }) => (review.blind.length > 0 ? { ...truth, note: undefined } : truth));
    expect(JSON.stringify(seen.slice(0, -1))).not.toContain('customer');
    expect(await resultOf(desk)).toMatchObject({ value: truth, corrected: true });
    expect(await desk.certificate()).toMatchObject({ state: 'certified', corrected: 1, work: { checks: 1 } });
  });

  test('counts the error of a blind value, though the text is then approved by another person', async () => {
    const desk = await asked(0.01, { answer });
    for (const by of ['ana', 'ben']) await desk.approve('r0', { ...stored, total: 8642 }, by);
    expect(await desk.certificate()).toMatchObject({ state: 'open' });
    await desk.approve('r0', undefined, 'cy');
    const [out, proof] = ['out.jsonl', 'proof.json'].map((name) => join(scratch(), name));
    await desk.client.exportFull('receipts', out, { proof });
    expect(JSON.parse(readFileSync(proof, 'utf8')).certificates[0].checks).toMatchObject([
      { outcome: 'wrong', by: 'ana', secondLookBy: 'ben', shown: ['note'] },
    ]);
    expect(await verify(out, proof)).toMatchObject({ holds: true });
  });

  test.each([0.01, { kind: 0.01 }])(
    'is kept from a second look at two branches of a union, at %j',
    async (maxError) => {
      const schema = z.discriminatedUnion(
        'kind',
        ['cash', 'card'].map((kind) => z.object({ kind: z.literal(kind), note: z.string() })),
      );
      for (const [checked, chosen, value] of [
        [{ kind: 'card' }, 'card', { kind: 'card', note: answer.note }],
        [{ kind: 'card', note: 'By card' }, 'card', { kind: 'card', note: 'By card' }],
        [{ kind: 'card', note: 'By card' }, 'cash', { kind: 'cash', note: answer.note }],
      ]) {
        const desk = await asked(maxError, { schema, answer: { kind: 'cash', note: answer.note } });
        await desk.approve('r0', checked);
        const secondLook = await desk.item('r0');
        expect(secondLook.review.candidates).toEqual(expect.arrayContaining([{ kind: 'cash' }, { kind: 'card' }]));
        expect(JSON.stringify(secondLook)).not.toContain('customer');
        await desk.work(({ draft }) => ({ ...draft.value, kind: chosen }));
        expect((await resultOf(desk)).value).toEqual(value);
      }
    },
  );

  test('is withheld from the check of one field, even as a list of steps', async () => {
    const schema = receipt.extend({ steps: z.array(z.string()) });
    const desk = await asked({ total: 0.01 }, { schema, answer: { ...answer, steps: [answer.note] } });
    expect(JSON.stringify(await desk.work(() => stored))).not.toContain('customer');
    expect((await resultOf(desk)).value).toEqual({ ...answer, steps: [answer.note] });
  });
});

describe('a second look', () => {
  const theirs = { shop: 'Acme', total: 8642 };

  test('shows both answers unmarked, in either order', async () => {
    const desk = await finishedJob(
      { schema: receipt },
      byId(30, () => stored),
    );
    await desk.certify(0.01);
    const firsts = new Set();
    for (const { id } of await desk.waiting()) {
      await desk.approve(id, { total: 8642, shop: 'acme' });
      const { review, draft, decisions } = await desk.item(id);
      expect([review.paths, draft.value, decisions]).toEqual([[['total']], { shop: 'Acme' }, []]);
      expect(review.candidates.map((each) => JSON.stringify(each)).sort()).toEqual(
        [stored, theirs].map((each) => JSON.stringify(each)),
      );
      firsts.add(review.candidates[0].total);
    }
    expect(firsts.size).toBe(2);
  });

  test.each([
    ['the stored value', 7531, { corrected: 0 }],
    ["the checker's", 8642, { corrected: 1 }],
    ['a third', 1, { corrected: 1 }],
  ])('may choose %s', async (_, total, counts) => {
    const desk = await asked({ total: 0.01 });
    await desk.approve('r0', theirs);
    expect(await desk.approve('r0', undefined, 'ben')).toMatchObject({ refusal: { code: 'blind' } });
    await desk.approve('r0', { total }, 'ben');
    expect((await resultOf(desk)).value).toEqual({ shop: 'Acme', total });
    expect(await desk.certificate()).toMatchObject({
      state: 'certified',
      ...counts,
      work: { checks: 1, secondLooks: 1 },
    });
  });

  test('goes to another person if one is at work, and otherwise to the checker', async () => {
    const desk = await finishedJob(
      { schema: receipt },
      byId(2, () => stored),
    );
    await desk.certify(0.01);
    expect([(await desk.next('ana')).id, (await desk.next('ben')).id]).toEqual(['r0', 'r1']);
    await desk.approve('r0', theirs, 'ana');
    expect(await desk.next('ana')).toBeNull();
    await desk.approve('r1', stored, 'ben');
    expect(await desk.next('ana')).toMatchObject({ id: 'r0' });
  });

  test('can be taken back, which reopens the certificate, and the check before it cannot', async () => {
    const desk = await asked({ total: 0.01 });
    await desk.approve('r0', theirs);
    const { review } = await desk.item('r0');
    expect(await desk.undo('r0')).toMatchObject({ applied: false, refusal: { code: 'blind' } });
    await desk.approve('r0', theirs);
    await desk.undo('r0');
    expect((await desk.item('r0')).review).toEqual(review);
    expect(await desk.certificate()).toMatchObject({ state: 'open', corrected: 0, waiting: 1 });
    await desk.approve('r0', stored);
    expect(await resultOf(desk)).toMatchObject({ status: 'accepted', value: stored, certificate: expect.any(String) });
  });
});

test("a check that a withdrawn certificate left unsettled is not taken for the row's answer", async () => {
  const desk = await asked({ total: 0.01 });
  const right = { ...stored, total: 8642 };
  await desk.work(() => ({ ...stored, total: 1 }));
  await desk.certify({ total: 0.001 });
  await desk.approve('r0', right);
  await desk.certify({ total: 0.002 });
  await desk.work(() => right);
  expect(await resultOf(desk)).toMatchObject({ value: right, certificate: expect.any(String) });
});

describe('a value that changes the shape of its answer', () => {
  const payment = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('cash') }),
    z.object({ kind: z.literal('card'), digits: z.number() }),
  ]);

  test.each([{ kind: 0.01 }, 0.01])('brings the rest of its branch of a union, at %j', async (maxError) => {
    const desk = await asked(maxError, { schema: payment, answer: { kind: 'cash' } });
    await desk.approve('r0', { kind: 'card', ...(maxError === 0.01 && { digits: 1 }) });
    expect((await desk.item('r0')).review.paths).toEqual([[]]);
    expect(await desk.approve('r0', { kind: 'card' })).toMatchObject({ refusal: { code: 'schema' } });
    await desk.approve('r0', { kind: 'card', digits: 1 });
    expect(await resultOf(desk)).toMatchObject({ value: { kind: 'card', digits: 1 }, certificate: expect.any(String) });
  });

  test('may say that the source has no such object', async () => {
    const schema = z.object({ buyer: receipt.nullable() });
    const desk = await asked({ 'buyer.total': 0.01 }, { schema, answer: { buyer: stored } });
    await desk.work(() => ({ buyer: null }));
    expect(await resultOf(desk)).toMatchObject({ value: { buyer: null }, certificate: expect.any(String) });
  });

  test('is refused if the schema then objects to another field', async () => {
    const schema = receipt.refine(({ total, note }) => total >= 0 || note, { path: ['note'] });
    const desk = await asked({ total: 0.01 }, { schema });
    await desk.approve('r0', { total: -1 });
    expect(await desk.approve('r0', { total: -1 })).toMatchObject({ refusal: { code: 'schema' } });
  });
});

describe('a list', () => {
  const schema = z.object({ lines: z.array(z.object({ item: z.string(), amount: z.number() })) });
  const linesOf = (...amounts) => ({ lines: amounts.map((amount) => ({ item: `item ${amount}`, amount })) });

  test('is checked for completeness, and an entry that this adds is checked too', async () => {
    const desk = await asked({ 'lines[].amount': 0.01 }, { schema, answer: linesOf(1, 3) });
    const seen = await desk.work(() => linesOf(1, 2, 3));
    expect(seen.map(({ review }) => review.blind)).toEqual([[['lines']], [['lines']], [['lines', 1, 'amount']]]);
    expect((await resultOf(desk)).value).toEqual(linesOf(1, 2, 3));
    expect(await desk.certificate()).toMatchObject({
      state: 'certified',
      targets: [{ values: 4 }],
      uncovered: ['lines[].item'],
    });
  });

  test('that is typed settles its entries too, and its candidates can be chosen as they are', async () => {
    const desk = await asked({ 'lines[].amount': 0.01 }, { schema, answer: linesOf(1, 3) });
    expect((await desk.item('r0')).review.paths).toEqual([['lines']]);
    await desk.approve('r0', linesOf(1, 2));
    expect((await desk.item('r0')).review.candidates).toEqual(expect.arrayContaining([linesOf(1, 2), linesOf(1, 3)]));
    await desk.approve('r0', linesOf(1, 2));
    expect(await desk.certificate()).toMatchObject({ state: 'certified', corrected: 1, work: { checks: 3 } });
  });

  test('that must wait for the next question is kept from sight until then', async () => {
    const answer = { a: 1, b: 2, c: 3, ...linesOf(1, 2, 3) };
    const wider = schema.extend({ a: z.number(), b: z.number(), c: z.number() });
    const desk = await asked({ '*': 0.01 }, { schema: wider, answer });
    const seen = await desk.work(() => answer);
    expect(seen.map(({ review }) => review.blind)).toEqual([[['a'], ['b'], ['c']], [['lines']]]);
    expect(seen[0].draft.value).toEqual({});
  });

  test('does not crowd the other fields of a whole result out of its check', async () => {
    const answer = { ...linesOf(1, 2, 3, 4), total: 10 };
    const desk = await asked(0.01, { schema: schema.extend({ total: z.number() }), answer });
    expect((await desk.item('r0')).review.blind).toEqual([['total']]);
  });

  test('that is too long to type is shown, after its entries have been checked blind', async () => {
    const answer = linesOf(1, 2, 3, 4, 5);
    const desk = await asked({ 'lines[].amount': 0.01 }, { schema, answer });
    const seen = await desk.work(() => answer);
    expect(seen.map(({ review }) => [review.paths.length, review.blind.length])).toEqual([
      [5, 5],
      [1, 0],
    ]);
    expect(await desk.certificate()).toMatchObject({ state: 'certified', shown: ['lines'] });
  });

  test('loses an entry that the source lacks', async () => {
    const desk = await asked({ 'lines[].amount': 0.01 }, { schema, answer: linesOf(1, 2, 9, 3, 4, 5) });
    await desk.work(() => linesOf(1, 2, 3, 4, 5));
    expect(await resultOf(desk)).toMatchObject({ value: linesOf(1, 2, 3, 4, 5), certificate: expect.any(String) });
  });

  test.each([0.01, { '*': 0.01 }])('in another order is right if it is unordered, at %j', async (maxError) => {
    const desk = await asked(maxError, { schema, unordered: ['lines'], answer: linesOf(1, 2, 3) });
    await desk.work(() => linesOf(3, 1, 2));
    expect(await desk.certificate()).toMatchObject({ state: 'certified', corrected: 0, work: { secondLooks: 0 } });
  });
});

test('a target that names no field or no share is refused', async () => {
  const desk = await finishedJob({ schema: receipt }, { r0: stored });
  await expect(desk.certify({ totl: 0.01 })).rejects.toThrow(/no field "totl". The fields there are: shop, total/);
  await expect(desk.certify({})).rejects.toThrow(/at least one field/);
  await expect(desk.certify({ total: 2 })).rejects.toThrow(/such as 0.02 for 2%; got 2/);
});
