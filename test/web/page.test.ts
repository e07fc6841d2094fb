import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { NeedsReview } from '../../src/index.js';
import { simulated } from '../../src/testing.js';
import { PDF } from '../files/support.js';
import { scratch } from '../support/scratch.js';
import { hasBrowser, launchBrowser, NO_BROWSER, signIn } from './browser.js';
import { PIXEL, useDesk } from './desk.js';
import { RECEIPT, RIGHT, row } from './receipts.js';

const desk = useDesk();
let browser;
let faults;

beforeEach(async (context) => {
  context.skip(!hasBrowser, NO_BROWSER);
  browser ??= await launchBrowser();
  faults = [];
});
afterEach(async () => {
  for (const context of browser?.contexts() ?? []) await context.close();
  expect(faults ?? []).toEqual([]);
});
afterAll(() => browser?.close());

/** Any uncaught error, or breach of the content security policy, fails the test. */
async function open(name, route, server = desk.server) {
  const page = await signIn(browser, `${server.url}#${new URLSearchParams(route)}`, name);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  return page;
}

const see = (page, words) => page.getByText(words).first().waitFor();
const field = (page, name) => page.getByLabel(name, { exact: true });

async function atItem(page, id) {
  await page.getByRole('heading', { name: id, exact: true, level: 1 }).waitFor();
  await page.locator('.answer > header .tag:is(.good, .bad)').waitFor();
}

async function edit(page, text) {
  await page.keyboard.press('e');
  await page.keyboard.type(text);
}

async function answerDialog(page, key, text) {
  await page.keyboard.press(key);
  await page.getByRole('dialog').waitFor();
  await page.keyboard.type(text);
  await page.keyboard.press('Enter');
}

it('takes a whole review by keyboard', async () => {
  const job = await desk.run([
    row('fix', 'total'),
    row('skip', 'payment'),
    row('override', 'shop'),
    row('reject', 'silent'),
    row('retry', 'amount'),
    row('fine', 'second'),
  ]);
  const page = await open('Reviewer 1', {});
  await see(page, 'Simulated replies');
  await see(page, 'linesAddUp total');
  expect(page.url()).not.toContain('token');
  await page.keyboard.press('n');

  await atItem(page, 'fix');
  await page
    .locator('.field', { has: field(page, 'total') })
    .last()
    .getByText('add up to 47.60, not 21.50')
    .waitFor();
  await edit(page, '47.60');
  await see(page, 'Passes every check');
  expect(await page.locator('mark.active').textContent()).toBe('47.60');
  await page.keyboard.press('Control+Enter');

  await atItem(page, 'skip');
  await page.keyboard.press('s');
  await atItem(page, 'override');
  await answerDialog(page, 'a', 'Its trading name');
  await atItem(page, 'reject');
  await answerDialog(page, 'r', 'Unreadable');
  await atItem(page, 'retry');
  await page.keyboard.press('u');
  await atItem(page, 'reject');
  await answerDialog(page, 'r', 'Not a receipt');
  await atItem(page, 'retry');
  const history = page.getByRole('region', { name: 'History' });
  expect(await history.locator('.changes').allTextContents()).toEqual(['lines[3].amount 27.5 → 21.8']);
  expect(await history.locator('.feedback').first().textContent()).toContain('add up to 53.60, not 47.60');
  expect(await page.locator('.date', { has: field(page, 'date') }).textContent()).toBe('14 March 2025');
  await answerDialog(page, 't', 'Read the last line again');

  await atItem(page, 'skip');
  await page.keyboard.press('a');
  await see(page, 'must fit the schema');
  await page.keyboard.type('car');
  await page.keyboard.press('Control+Enter');
  await see(page, 'Nothing waits for review');

  const show = (id) => desk.client.show(job, id);
  for (const id of ['fix', 'skip'])
    expect(await show(id)).toMatchObject({ status: 'approved', value: RIGHT, decidedBy: 'Reviewer 1' });
  expect((await show('override')).decisions).toMatchObject([
    { applied: true, reason: 'Its trading name', overrode: [{ rule: 'grounded' }] },
  ]);
  expect((await show('reject')).decisions).toMatchObject([
    { action: 'reject', reason: 'Unreadable' },
    { action: 'undo' },
    { action: 'reject', reason: 'Not a receipt' },
  ]);
  expect((await show('retry')).decisions).toMatchObject([{ applied: true, hint: 'Read the last line again' }]);
});

it('lets one of two racing reviewers win, and tells the other, who keeps their draft', async () => {
  const job = await desk.run([row('a', 'shop')]);
  const first = await open('Reviewer 1', { job, id: 'a' });
  await atItem(first, 'a');
  const second = await open('Reviewer 2', { job, id: 'a' });
  await see(second, 'Reviewer 1 has this item open');
  const racers = [
    { name: 'Reviewer 1', page: first, shop: 'Harbour Lane' },
    { name: 'Reviewer 2', page: second, shop: 'Lane Hardware' },
  ];

  // Both decisions are held until both have been sent.
  const held = [];
  for (const { page, shop } of racers) {
    await page.route('**/item/decide?*', (route) => held.push(route) === 2 && held.map((each) => each.continue()));
    await edit(page, shop);
  }
  for (const { page } of racers) await page.keyboard.press('Control+Enter');
  await expect.poll(async () => (await desk.client.show(job, 'a')).status, { timeout: 90_000 }).toBe('approved');

  const { decidedBy, value, decisions } = await desk.client.show(job, 'a');
  const [winner, loser] = decidedBy === 'Reviewer 1' ? racers : racers.toReversed();
  expect(value.shop).toBe(winner.shop);
  expect(decisions.filter(({ applied }) => applied)).toHaveLength(1);
  await see(loser.page, `Not applied: ${winner.name} approved this item first`);
  await loser.page.reload();
  await see(loser.page, `${winner.name} approved this item`);
  expect(await field(loser.page, 'shop').inputValue()).toBe(loser.shop);

  await loser.page.unrouteAll();
  await loser.page.getByRole('button', { name: 'Take it back' }).click();
  await atItem(loser.page, 'a');
  await loser.page.keyboard.press('a');
  await see(loser.page, /^Approved a$/);
  expect((await desk.client.show(job, 'a')).value.shop).toBe(loser.shop);
});

it('keeps a draft through a reload, and carries on after a restart', async () => {
  const job = await desk.run([row('a', 'total')]);
  const page = await open('Reviewer 1', { job, id: 'a' });
  await atItem(page, 'a');
  await edit(page, '47');
  await page.reload();
  await atItem(page, 'a');
  expect(await field(page, 'total').inputValue()).toBe('47');

  await desk.restart(async () => {
    await edit(page, '47.6');
    await see(page, 'The server is not answering');
  });
  await see(page, 'Passes every check');
  await page.keyboard.press('Control+Enter');
  await see(page, /^Approved a$/);
  expect((await desk.client.show(job, 'a')).value).toEqual(RIGHT);
});

it('shows markup in a source, a reply, an id and a name as text', async () => {
  const markup = '<script>alert(1)</script><img src=x onerror=alert(1)><b>Bold</b>';
  const id = '<img src=x>/..#?';
  const job = await desk.run([row(id, 'markup', `${markup}\n${RECEIPT}`)]);
  const page = await open('<img src=y>', { job });
  await page.getByRole('link', { name: id }).click();
  await atItem(page, id);

  expect(await page.getByRole('region', { name: 'Source' }).textContent()).toContain(`${markup}\n${RECEIPT}`);
  expect(await page.getByRole('region', { name: 'History' }).textContent()).toContain('<img src=x onerror=alert(1)>');
  expect(await field(page, 'shop').inputValue()).toBe('<b>Bold</b> & Sons');
  expect(await page.locator('body script, body img:not([src="icon.svg"]), pre b').count()).toBe(0);
});

it('rejects a group apart from what a colleague has open, takes that back, and retries it', async () => {
  const job = await desk.run([row('a', 'total'), row('b', 'total'), row('c', 'total'), row('d', 'shop')]);
  await desk.client.review.claim(job, 'b', { by: 'Reviewer 2' });
  const page = await open('Reviewer 1', { job, rule: 'linesAddUp', field: 'total' });
  await see(page, 'Reviewer 2 has it open');
  await answerDialog(page, 'r', 'Wrong till');
  await see(page, 'Rejected 2 items. Left 1');
  expect((await desk.client.review.list(job)).map(({ id }) => id)).toEqual(['b', 'd']);

  await page.keyboard.press('u');
  await see(page, 'Took back 2 items');
  await see(page, '3 items wait');
  await answerDialog(page, 't', 'Add the lines up');
  await see(page, 'Retrying 2 items');
  await see(page, '1 item waits');
  await expect
    .poll(() => desk.client.show(job, 'c'), { timeout: 90_000 })
    .toMatchObject({ status: 'accepted', hint: 'Add the lines up' });
});

it('takes back a group decision whose answer was lost on the way', async () => {
  const job = await desk.run([row('a', 'total'), row('b', 'total')]);
  const page = await open('Reviewer 1', { job, rule: 'linesAddUp', field: 'total' });
  await see(page, '2 items wait');
  await page.route('**/decide-group', (route) => route.fetch().then(() => route.abort()));
  await Promise.all([page.waitForEvent('requestfailed'), answerDialog(page, 'r', 'Wrong till')]);
  await see(page, 'Nothing waits for review');
  await page.keyboard.press('u');
  await see(page, 'Took back 2 items');
});

it('edits lists, long enums, optional objects and raw JSON', async () => {
  const topics = Array.from({ length: 30 }, (_, at) => `topic_${at}_${at % 2 ? 'odd' : 'even'}`);
  const given = { value: { topic: 'none', tags: ['x', 'y'], stray: 1 } };
  const job = await desk.run([row('a', 'right')], {
    model: simulated({ plan: [given, given, given] }),
    schema: z.toJSONSchema(
      z.object({ topic: z.enum(topics), tags: z.array(z.string()), buyer: z.object({ age: z.int() }).optional() }),
    ),
    validators: {},
  });
  const page = await open('Reviewer 1', { job, id: 'a' });
  await atItem(page, 'a');
  await edit(page, 'odd 17');
  await page.keyboard.press('Enter');
  await field(page, 'Remove tags[0]').click();
  await field(page, 'Add to tags').click();
  await field(page, 'tags[1]').fill('z');
  await field(page, 'Add to buyer').click();
  await field(page, 'buyer.age').fill('40');
  await page.keyboard.press('Escape');
  await page.keyboard.press('j');

  const editor = field(page, 'Answer as JSON');
  const { stray: _, ...value } = JSON.parse(await editor.inputValue());
  expect(value).toEqual({ topic: 'topic_17_odd', tags: ['y', 'z'], buyer: { age: 40 } });
  await editor.fill('{"topic":');
  await page.reload();
  await see(page, 'Not JSON');
  await editor.fill(JSON.stringify(value));
  await page.keyboard.press('Control+Enter');
  await see(page, /^Approved a$/);
  expect((await desk.client.show(job, 'a')).value).toEqual(value);
});

it('sums a job up, goes through its groups by key, and fits a narrow screen', async () => {
  const plans = ['right', 'right', 'second', 'total', 'total', 'shop'];
  const job = await desk.run(
    plans.map((plan, at) => row(`receipt-${at}`, plan)),
    { budget: 5 },
  );
  const page = await open('Reviewer 1', {});
  await page.setViewportSize({ width: 380, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);

  const card = page.getByRole('article', { name: job, exact: true });
  await card.getByText('linesAddUp').waitFor();
  expect(await card.locator('.bars li').allTextContents()).toEqual([
    'Attempt 1266.7%',
    'Attempt 2133.3%',
    'linesAddUp total2',
    'grounded shop1',
  ]);
  expect(await card.locator('.figures').textContent()).toMatch(/^Settled50%3 of 6Spend.*\$0\.0\d+of a \$5\.00 budget$/);
  expect(await overflow()).toBe(0);

  await page.goto(page.url().replace(/#.*|$/, `#job=${job}`));
  for (const waiting of ['3 items wait', '2 items wait']) {
    await see(page, waiting);
    await page.keyboard.press('g');
  }
  await see(page, '1 item waits');
  expect(await overflow()).toBe(0);
  await page.keyboard.press('n');
  await atItem(page, 'receipt-5');
  expect([await overflow(), await page.locator('h1').evaluate((h1) => h1.scrollWidth - h1.clientWidth)]).toEqual([
    0, 0,
  ]);
});

it('shows a PDF, and why a task asked for a person', async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'scan.pdf'), PDF);
  const isScan = () => new NeedsReview('Scans need a look.');
  const job = await desk.run(folder, { validators: { isScan } });
  const page = await open('Reviewer 1', { job, id: 'scan.pdf' });
  await page.locator('.banner', { hasText: 'Scans need a look.' }).waitFor();
  await page.locator('iframe[title="scan.pdf"][src^="blob:"]').waitFor();
  await atItem(page, 'scan.pdf');
  await page.keyboard.press('a');
  await see(page, 'Approved scan.pdf');
});

it('warns of a value that was perhaps bent to pass', async () => {
  const bent = { ...RIGHT, lines: RIGHT.lines.slice(1), total: 39.8 };
  const model = simulated({ plan: [{ value: { ...bent, total: 47.6 } }, { value: bent }] });
  const job = await desk.run([row('a', 'right')], { model });
  const page = await open('Reviewer 1', { job, id: 'a' });
  await page.locator('.banner', { hasText: /Perhaps bent.*from 47\.6 to 39\.8/ }).waitFor();
});

it('shows an image, and counts an audit', async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'scan.png'), PIXEL);
  const job = await desk.run(folder, { validators: {}, review: { audit: 1 } });
  const page = await open('Reviewer 1', { job, id: 'scan.png' });
  await atItem(page, 'scan.png');
  const width = (image) => image.decode().then(() => image.naturalWidth);
  expect(await page.getByAltText('scan.png').evaluate(width)).toBe(1);

  await see(page, 'drawn at random');
  await answerDialog(page, 'r', 'Blank');
  await see(page, 'Nothing waits for review');
  await page.keyboard.press('b');
  await see(page, /1 of 1 wrong; 95% interval 20\.7% to 100%/);
});

it('asks for the link when its token is no longer good, and comes back when the new one is opened', async () => {
  const job = await desk.run([row('a', 'total')]);
  const before = await desk.serve();
  const page = await open('Reviewer 1', { job }, before);
  await see(page, '1 item waits');
  await before.close();
  const after = await desk.serve({ port: before.port });
  onTestFinished(after.close);

  await see(page, 'This page needs its link');
  await (await page.context().newPage()).goto(after.url);
  await see(page, '1 item waits');
});
