import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineTask } from '../../../src/index.js';
import { needShared, readJsonLines } from '../../support/shared-data.js';
import { desk } from './support.js';

const usage = { inputTokens: 100, outputTokens: 10 };
const small = { small: (total) => total < 10 };

/** Jobs "old" and "new", whose prompts differ. Each row has their two answers. */
async function twoJobs(answers, more = {}) {
  const respond = ({ prompt }) => {
    const [side, id] = prompt.split(' ');
    return { value: { total: answers[id][side === 'old' ? 0 : 1], shop: 'Corner' }, usage };
  };
  const day = await desk(answers, { respond });
  const schema = z.object({ total: z.number(), shop: z.string() });
  const settings = { schema, maxAttempts: 1, prices: { input: 100, output: 0 }, ...more };
  const taskOf = (job) => day.task(small, { prompt: `${job} {{id}}`, ...settings });
  for (const job of ['old', 'new']) await day.run(taskOf(job), { job });
  return { ...day, taskOf };
}

test('compare scores two jobs against a file of gold, in the terminal and as a page', async () => {
  const { client, user } = await twoJobs({
    a: [1, 1],
    b: [9, 2],
    '<i>c</i>': [50, 3],
    d: [4, 8],
    e: [7, 6],
    f: [1, 1],
  });
  user.write(
    'gold.csv',
    'Ref;Amount;Shop\nd;4,00;corner\ne;5;\n<i>c</i>;3;Corner\nb;2;Corner\na;1;Corner\nf;;\nz;1;x\n',
  );
  const gold = { gold: join(user.dir, 'gold.csv'), goldId: 'ref', goldMap: { amount: 'total' } };

  expect(await client.compare('old', 'new', gold)).toMatchObject({
    ...{ rows: 5, onlyA: 1, onlyB: 2, pValue: 1, better: null, leftOut: { withoutGold: 1 } },
    a: { accuracy: { count: 2 }, reviewed: { count: 1 }, costUsd: 0.05, costPerRightUsd: 0.025 },
    b: { accuracy: { count: 3 }, reviewed: { count: 0 } },
    fields: [
      { field: 'shop', rows: 4, rightA: 4, rightB: 4 },
      { field: 'total', rows: 5, rightA: 2, rightB: 3 },
    ],
    differences: ['b', 'b', 'a', 'neither'].map((right) => ({ right })),
  });
  expect((await client.report('new', gold)).accuracy.whole).toMatchObject({ compared: 5, after: 3 });

  const flags = ['--gold', 'gold.csv', '--gold-id', 'ref', '--gold-map', 'amount=total', '--out', 'page.html'];
  const { stdout } = await user.amends('compare', 'old', 'new', ...flags);
  expect(stdout).toMatch(/No clear difference \(p = 1\.00\); about \d+ more rows would tell/);
  expect(stdout).toMatch(/d +total +4 +8 +"4,00" +old\n/);
  const page = readFileSync(join(user.dir, 'page.html'), 'utf8');
  expect(page).toContain('&lt;i&gt;c&lt;/i&gt;');
  expect(page).not.toMatch(/<script|undefined|NaN|>\s*false\s*</);

  const refusals = [
    [{ goldId: undefined }, /no id column "id".*"goldId" option/],
    [{ goldId: 'shop' }, /duplicate id "Corner"/],
    [{ goldMap: { amount: 'sum' } }, /fields are total, shop/],
    [{ goldMap: { sum: 'total' } }, /has no column "sum"/],
    [{ gold: 'nowhere.csv', goldMap: {} }, /no column "nowhere.csv".*no such file/],
  ];
  for (const [change, message] of refusals)
    await expect(client.compare('old', 'new', { ...gold, ...change })).rejects.toThrow(message);
  user.write('gold.csv', 'ref,amount\nx,1\n');
  await expect(client.compare('old', 'new', gold)).rejects.toThrow(/No id in .*such as "x"/);
});

test('without gold it shows agreement, and reviews settle the disagreements', async () => {
  const { client, user, taskOf } = await twoJobs({ a: [1, 1], b: [9, 2], c: [3, 8], d: [5, 6] });
  expect(await user.amends('compare', 'old', 'new', '--out', 'page.html')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/They agree on 1 row: 25\.0%.*compare old new --review/s),
  });
  const compared = await client.compare('old', 'new', { review: true });
  expect(compared).toMatchObject({ rows: 4, agreement: { count: 1 }, pValue: null, sentToReview: 3 });
  expect((await client.show('old', 'b')).issues).toMatchObject([
    { rule: 'disagreement', path: ['total'], message: expect.stringContaining('job "new" answered 2') },
  ]);

  // They have passed their checks, so neither a recheck nor a plain retry takes them from the reviewer.
  await client.recheck('old', taskOf('old'), { apply: true });
  expect(await client.retry('old')).toBe(0);
  const approve = async (id, value) => {
    const { revision } = await client.show('old', id);
    return client.review.decide('old', id, { action: 'approve', by: 'ann', revision, value });
  };
  await approve('b', { total: 2, shop: 'Corner' });
  await approve('c');
  await client.review.undo('old', 'd', { by: 'ann', revision: (await approve('d')).revision });
  expect((await client.show('old', 'd')).issues).toMatchObject([{ rule: 'disagreement' }]);
  expect(await client.status('old')).toMatchObject({ passedAtAttempt: [4], audit: null });

  const settled = await client.compare('old', 'new', { gold: 'reviews' });
  expect(settled).toMatchObject({ rows: 4, unsettled: 1, onlyA: 1, onlyB: 1, a: { reviewed: { count: 0 } } });
  expect((await client.report('new', { gold: 'reviews' })).accuracy.whole).toMatchObject({ compared: 2, after: 1 });
});

test('settled disagreements give the change in accuracy over all rows, and unsettled ones give none', async () => {
  const agreeing = Object.fromEntries([...'efgh'].map((id) => [id, [1, 1]]));
  const { client, user } = await twoJobs({ a: [2, 1], b: [2, 1], c: [2, 1], d: [1, 2], ...agreeing });
  await client.compare('old', 'new', { review: true });
  const approve = (id) =>
    client.review.decide('old', id, { action: 'approve', by: 'ann', value: { total: 1, shop: 'Corner' } });
  for (const id of 'abc') await approve(id);
  const unknown = { a: { accuracy: null }, b: { accuracy: null, costPerRightUsd: null } };
  expect(await client.compare('old', 'new', { gold: 'reviews' })).toMatchObject({
    ...unknown,
    difference: null,
    better: null,
  });

  await approve('d');
  expect(await client.compare('old', 'new', { gold: 'reviews' })).toMatchObject({
    ...unknown,
    rows: 8,
    difference: 0.25,
  });
  expect((await user.amends('compare', 'old', 'new', '--gold', 'reviews')).stdout).toContain('changes by +25.0 points');
});

test("the first job's failures are settled in the second, and the verdict says what it lacks", async () => {
  const { client } = await twoJobs({ a: [50, 1], b: [2, 3], c: [4, 4] }, { onExhausted: 'fail' });
  expect(await client.compare('old', 'new', { review: true })).toMatchObject({ sentToReview: 2 });
  const approve = (job, id) => client.review.decide(job, id, { action: 'approve', by: 'ann' });
  await approve('old', 'b');
  expect(await client.compare('old', 'new', { gold: 'reviews' })).toMatchObject({ onlyA: 1, onlyB: 0, unsettled: 1 });
  expect((await client.show('new', 'a')).issues[0].message).toContain('job "old" answered 50');
  await approve('new', 'a');
  expect(await client.compare('old', 'new', { gold: 'reviews' })).toMatchObject({ onlyA: 1, onlyB: 1, unsettled: 0 });
});

test('nothing that reviewers do changes the figures, and their labels outlive a retry', async () => {
  const totals = { corrected: 1, rejected: 2, hinted: 3, exhausted: 50 };
  const respond = ({ prompt, feedback }) => ({ value: { total: feedback ? 7 : totals[prompt] }, usage });
  const { client, worker, task, run } = await desk({}, { respond });
  const audited = task(small, { maxAttempts: 1, prices: { input: 100, output: 0 }, review: { audit: 1 } });
  const rows = Object.keys(totals).map((id) => ({ id, gold: 7 }));
  for (const job of ['old', 'new']) await run(audited, { job }, rows);
  const figures = async () => ({
    comparison: await client.compare('old', 'new', { gold: 'gold' }),
    accuracy: (await client.report('old', { gold: 'gold' })).accuracy,
  });
  const before = await figures();
  expect(before.comparison).toMatchObject({ rows: 4, a: { accuracy: { count: 0 }, reviewed: { count: 4 } } });
  expect(before.accuracy.whole).toMatchObject({ after: 0, accepted: 3, acceptedWrong: 3 });

  const decide = (id, decision) => client.review.decide('old', id, { by: 'ann', ...decision });
  await decide('corrected', { action: 'approve', value: { total: 7 } });
  await decide('rejected', { action: 'reject' });
  const report = await client.report('old');
  expect([report.passedAtAttempt, report.byAttempt[0].passed]).toEqual([[3], 3]);
  for (const id of ['hinted', 'exhausted']) await decide(id, { action: 'retry', hint: 'It is 7.' });
  expect(await figures()).toEqual(before);
  await worker.runJob('old');
  expect((await client.show('old', 'exhausted')).history).toHaveLength(2);
  expect(await figures()).toEqual(before);

  await client.retry('old', { ids: ['corrected'], hint: 'It is 7.' });
  await worker.runJob('old');
  expect(await figures()).toEqual(before);
  expect((await client.report('new', { gold: 'reviews' })).accuracy.whole).toMatchObject({ compared: 1, after: 0 });
});

test('a confidence and the order of an unordered list make no difference, and "1.10" is not "1.1"', async () => {
  const answers = {
    'old same': { clause: '1.10', parties: ['Ann', 'Bo'], sure: 0.9 },
    'new same': { clause: '1.10', parties: ['Bo', 'Ann'], sure: 0.6 },
    'old other': { clause: '1.10', parties: [], sure: 0.9 },
    'new other': { clause: '1.1', parties: [], sure: 0.8 },
  };
  const { client, user, task, run } = await desk({}, { respond: ({ prompt }) => ({ value: answers[prompt] }) });
  const schema = z.object({ clause: z.string(), parties: z.array(z.string()), sure: z.number() });
  const rows = ['same', 'other'].map((id) => ({ id }));
  const runAs = (job, more) =>
    run(task({}, { prompt: `${job} {{id}}`, schema, confidence: { field: 'sure' }, ...more }), { job }, rows);
  for (const job of ['old', 'new']) await runAs(job);
  expect((await client.compare('old', 'new')).agreement.count).toBe(0);

  await runAs('new', { unordered: ['parties'] });
  expect(await client.compare('old', 'new', { review: true })).toMatchObject({
    agreement: { count: 1 },
    differences: [{ id: 'other', fields: [{ field: 'clause' }] }],
    sentToReview: 1,
  });
  user.write('gold.csv', 'id,clause,parties\nsame,1.10,"[""Ann"",""Bo""]"\nother,1.10,[]\n');
  expect((await client.report('new', { gold: join(user.dir, 'gold.csv') })).accuracy.fields).toMatchObject([
    { field: 'clause', after: 1 },
    { field: 'parties', after: 2 },
  ]);
});

test('rows that share only a number are not compared', async () => {
  const { client, task, run } = await desk({ x: [1], y: [2], z: [3] });
  const byText = task(small, { prompt: '{{text}}' });
  await run(byText, { job: 'one' }, [{ text: 'x' }, { text: 'y' }]);
  await run(byText, { job: 'two' }, [{ text: 'x', gold: 1 }, { text: 'z', gold: 3 }, { text: 'y' }]);
  const compared = await client.compare('one', 'two', { gold: 'gold' });
  expect(compared).toMatchObject({ rows: 1, a: { accuracy: { count: 1 } }, leftOut: { otherInput: 1, inOneJob: 1 } });

  await client.submit(byText, [{ text: 'x' }, { text: 'z' }], { job: 'unasked' });
  const early = await client.compare('two', 'unasked', { gold: 'gold' });
  expect(early).toMatchObject({ rows: 0, leftOut: { unfinished: 2, otherInput: 0, inOneJob: 1 } });
});

test("real models' recorded answers to GSM8K give the known splits", async (context) => {
  const gold = needShared(context, 'gsm8k-answers.jsonl');
  const models = ['gpt-4o-mini-2024-07-18', 'claude-3-5-haiku-20241022', 'gpt-4o-2024-08-06'];
  // Rows on which all three agree change neither split, and would only take time.
  const rows = readJsonLines(gold).filter(({ answers }) => new Set(models.map((model) => answers[model])).size > 1);
  const { client, run } = await desk({});
  const schema = z.object({ answer: z.number().nullable() });
  for (const model of models) {
    const task = defineTask({ name: model, schema, invoke: ({ answers }) => ({ answer: answers[model] }) });
    await run(
      task,
      {},
      rows.map(({ id, answers }) => ({ id, answers })),
    );
  }
  const [close, clear] = await Promise.all(models.slice(1).map((other) => client.compare(models[0], other, { gold })));
  expect(close).toMatchObject({ onlyA: 31, onlyB: 34, pValue: expect.closeTo(0.8, 2) });
  expect(clear).toMatchObject({ onlyA: 14, onlyB: 40, pValue: expect.closeTo(0.0005, 4), better: 'b' });
});
