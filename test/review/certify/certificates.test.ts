import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { findItem } from '../../../src/ledger/items/items.js';
import { transition } from '../../../src/ledger/items/transitions.js';
import { JOB, onBothDatabases } from '../../ledger/support.js';
import { byId, finishedJob, numberOf } from './support.js';

const schema = z.object({ total: z.number() });
const truthOf = (item) => ({ total: numberOf(item) });
const right = (count, from) => byId(count, (total) => ({ total }), from);
const wrongIn = (results) => Object.values(results).filter((row) => row.value && row.value.total !== numberOf(row));
const change = (desk, id, operation, to) =>
  desk.run(async (db) => transition(db, await findItem(db, JOB, { id }), operation, to));

/** Every third answer is wrong, and has the lower confidence. */
async function poorJob() {
  const desk = await finishedJob({ schema }, {});
  await desk.add(right(140), { confidence: 0.9 });
  await desk.add(
    byId(70, () => ({ total: -1 }), 140),
    { confidence: 0.1 },
  );
  return desk;
}
// So high a certainty that the bound's own risk cannot fail a test.
const SURE = [0.25, { certainty: 0.999999 }];

test('reviews of the doubtful and spot checks of the rest end in a certificate that is true', async () => {
  const desk = await poorJob();
  const opened = await desk.certify(...SURE);
  expect(await desk.certify(...SURE)).toEqual(opened);
  const seen = await desk.work(truthOf);
  const kinds = (test) => seen.filter(({ review }) => test(review)).length;
  const { state, work, statement } = await desk.certificate();
  expect(state).toBe('certified');
  expect(work).toEqual({
    reviews: kinds(({ blind }) => blind.length === 0),
    checks: kinds(({ blind, candidates }) => blind.length > 0 && candidates.length === 0),
    secondLooks: kinds(({ candidates }) => candidates.length > 0),
  });
  expect(statement).toMatch(/at most 25% of the 210 results are wrong, with 99.9999% certainty/);
  const results = await desk.results();
  expect(wrongIn(results).length).toBeLessThanOrEqual(52);
  expect(new Set(Object.values(results).map(({ certificate }) => certificate))).toEqual(new Set([opened.id]));
});

test('a reviewer who approves all that they are shown cannot make it false, and their misses are counted', async () => {
  const desk = await finishedJob({ schema }, {});
  await desk.add(right(200), { confidence: 0.9 });
  await desk.add(
    byId(200, () => ({ total: -1 }), 200),
    { confidence: 0.1 },
  );
  await desk.certify(0.1, { certainty: 0.99 });
  await desk.work((item) => (item.review.blind.length > 0 ? truthOf(item) : undefined));
  expect(wrongIn(await desk.results()).length).toBeLessThanOrEqual(80);
  const { state, reviewers } = await desk.certificate();
  expect(state).toBe('certified');
  expect(reviewers).toMatchObject([{ name: 'ana', corrected: 0, missRate: 1 }]);
  expect(reviewers[0].interval[0]).toBeLessThan(1);
});

test('a row that was approved earlier is checked like any other', async () => {
  const desk = await finishedJob({ schema }, {});
  await desk.add({ r1: { total: -1 } }, { status: 'approved', decidedBy: 'ben' });
  expect(await desk.certify(0.01)).toMatchObject({ approvedBefore: 1, waiting: 1 });
  await desk.work(truthOf);
  expect(wrongIn(await desk.results())).toEqual([]);
});

test('new rows get a certificate of their own, and no old row is asked about again', async () => {
  const desk = await finishedJob({ schema }, right(5));
  const first = await desk.certify(0.01);
  await desk.work(truthOf);
  await desk.add(right(2, 5));
  expect(await desk.certificate()).toMatchObject({ state: 'certified', values: 5 });
  expect((await desk.results()).r5.certificate).toBeNull();

  const second = await desk.certify(0.01);
  expect((await desk.work(truthOf)).map(({ id }) => id)).toEqual(['r5', 'r6']);
  expect(await desk.results()).toMatchObject({ r0: { certificate: first.id }, r5: { certificate: second.id } });

  await change(desk, 'r6', 'retry/2', { status: 'pending' });
  const { certificates } = await desk.status();
  expect(certificates).toMatchObject([
    { state: 'certified' },
    { state: 'void', voidedBy: expect.stringContaining('a retry') },
  ]);
  expect(await desk.results()).toMatchObject({ r0: { certificate: first.id }, r5: { certificate: null } });
});

test('a tighter target starts again, and a looser one is already met', async () => {
  const desk = await finishedJob({ schema }, right(3));
  const first = await desk.certify(0.1);
  await desk.work(truthOf);
  expect(await desk.certify(0.2)).toMatchObject({ id: first.id, state: 'certified' });
  expect(await desk.certify(0.01)).toMatchObject({ state: 'open', waiting: 3 });
  expect((await desk.status()).certificates[0].state).toBe('void');
});

test('opening and withdrawing it leaves every result as it was, with its time', async () => {
  const desk = await finishedJob({ schema }, right(5));
  const before = await desk.results();
  const { id } = await desk.certify(0.01);
  expect((await desk.results()).r0).toMatchObject({ status: 'in_review', value: null, updatedAt: before.r0.updatedAt });
  await desk.approve('r0', { total: 9 });
  expect(await desk.client.withdrawCertificate('receipts')).toBe(5);
  expect(await desk.results()).toEqual(before);
  expect(await desk.status()).toMatchObject({ certificate: null, certificates: [], passedAtAttempt: [5] });
  expect((await desk.certify(0.01)).id).not.toBe(id);
});

test('"since" gives the unchanged rows that were held or uncertified at that time, and no others', async () => {
  const desk = await finishedJob(
    { schema: schema.extend({ shop: z.string() }) },
    byId(3, () => ({ total: 1, shop: 'Acme' })),
  );
  const idsOf = async (options) => Object.keys(await desk.results({ status: 'accepted', ...options }));
  /** A time that no change shares. */
  async function mark() {
    const time = Date.now() + 1;
    await vi.waitUntil(() => Date.now() > time, { interval: 1 });
    return new Date(time);
  }
  const beforeOpening = await mark();
  await desk.certify({ total: 0.01 });
  await desk.approve('r0', { total: 1 });
  const lastExport = await mark();
  expect([await idsOf(), await idsOf({ certified: true })]).toEqual([['r0'], []]);

  await desk.work(() => ({ total: 1 }));
  expect(await idsOf({ since: beforeOpening })).toEqual([]);
  expect(await idsOf({ since: lastExport })).toEqual(['r1', 'r2']);
  expect(await idsOf({ since: lastExport, certified: true })).toEqual(['r0', 'r1', 'r2']);
  expect(await idsOf({ since: await mark(), certified: true })).toEqual([]);
});

test('a row that gets its result while it is open joins it, and one that gets it later does not', async () => {
  const desk = await finishedJob({ schema }, right(1));
  const waiting = { status: 'in_review', value: undefined, review: { reason: 'exhausted' } };
  await desk.add(right(2, 1), waiting);
  const { id } = await desk.certify(0.01);
  await desk.approve('r1', { total: -1 });
  await desk.approve('r0', { total: 0 });
  for (const _ of ['check', 'second look']) await desk.approve('r1', { total: 1 });
  expect(await desk.certificate()).toMatchObject({ state: 'certified', values: 2, withoutValue: 1 });
  await desk.approve('r2', { total: -1 });
  expect(await desk.results()).toMatchObject({
    r1: { certificate: id, value: { total: 1 } },
    r2: { certificate: null },
  });
  expect(await desk.certificate()).toMatchObject({ state: 'certified', values: 2 });
});

test('a rejected row leaves it, and is not covered by a result that a retry gives it later', async () => {
  const desk = await finishedJob({ schema }, right(2));
  await desk.certify(0.01);
  await desk.decide('r0', { action: 'reject' });
  await desk.work(truthOf);
  expect(await desk.certificate()).toMatchObject({ state: 'certified', values: 1, rejected: 1 });
  await change(desk, 'r0', 'retry/3', { status: 'pending' });
  await change(desk, 'r0', 'settle/4', { status: 'accepted', value: { total: -1 } });
  expect((await desk.results()).r0.certificate).toBeNull();
  expect((await desk.certificate()).state).toBe('certified');
});

test('with no rows there is no certificate', async () => {
  const desk = await finishedJob({ schema }, {});
  await expect(desk.certify(0.1)).rejects.toThrow(/no values to certify/);
});

onBothDatabases((place) => {
  test('reviewers whose decisions share commits are never given the same item, and each answer counts once', async () => {
    const answers = byId(12, (total) => ({ total: total % 3 ? total : -1 }));
    const desk = await finishedJob({ schema }, answers, { place: await place() });
    await desk.certify(0.01);
    const seen = [];
    while ((await desk.certificate()).state === 'open')
      seen.push(...(await Promise.all(['ana', 'ben', 'cy', 'di'].map((by) => desk.work(truthOf, by)))).flat());

    expect(new Set(seen.map(({ id, revision }) => `${id}/${revision}`)).size).toBe(16);
    expect(await desk.status()).toMatchObject({
      uncertified: 0,
      certificate: { state: 'certified', corrected: 4, work: { reviews: 0, checks: 12, secondLooks: 4 } },
    });
    expect(wrongIn(await desk.results())).toEqual([]);

    await desk.add(right(1, 12));
    expect((await desk.status()).uncertified).toBe(1);
    await change(desk, 'r0', 'recheck', { status: 'failed' });
    expect(await desk.status()).toMatchObject({ uncertified: 12, certificate: { state: 'void' } });
  });
});
