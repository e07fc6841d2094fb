import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { NeedsReview, RetryableFailure } from '../../src/index.js';
import { simulated } from '../../src/testing.js';
import { pdfOf } from '../support/pdf.js';
import { hasPostgres } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';
import { PIXEL, useDesk } from './desk.js';
import { RECEIPT, RIGHT, row } from './receipts.js';
import {
  answerDialog,
  atItem,
  button,
  edit,
  eventually,
  field,
  focused,
  holdRequest,
  press,
  retype,
  see,
  stopTime,
  useBrowser,
} from './reviewer.js';

const open = useBrowser();
const desk = useDesk();

/** A task whose model gives this answer, and whose every item goes to review. */
const asking = (schema, value, validators = {}) => ({
  model: simulated({ answer: () => value }),
  schema,
  validators: { ...validators, look: () => new NeedsReview('It needs a look.') },
});

describe('on SQLite', () => mainStories(desk));
describe.skipIf(!hasPostgres)('on PostgreSQL, with two workers', () => mainStories(useDesk({ postgres: true })));

function mainStories(desk) {
  it('finds any item by id, text, status, rule or reviewer, and keeps the place on Back', async () => {
    const long = `2025/march/harbour-lane/${'0123456789'.repeat(8)}.txt`;
    const rows = Array.from({ length: 60 }, (_, at) => row(`r${at}`, 'right'));
    const job = await desk.run([...rows, row(long, 'total', `${RECEIPT}\nCafé Überall`), row('b', 'shop')]);
    await desk.client.review.decide(job, long, { action: 'approve', by: 'Reviewer 2', value: RIGHT });
    const page = await open(desk.server.url, { job }, 'Reviewer 1');
    const listed = (ids) => eventually(() => page.locator('[aria-busy=false] .found b').allTextContents()).toEqual(ids);
    await see(page, '1 item waits');
    await press(page, 'f');
    await see(page, '1 to 50, and more');
    await press(page, '/');
    await page.keyboard.type('überall');
    await listed([long]);
    await retype(page, 'Search', 'r5');
    await listed(['r5', ...Array.from({ length: 10 }, (_, at) => `r5${at}`)]);
    await press(page, 'Control+a', 'Backspace');
    for (const [filter, choice, ids] of [
      ['Status', 'In review', ['b']],
      ['Rule', 'linesAddUp', [long]],
      ['Reviewer', 'Reviewer 2', [long]],
    ]) {
      await field(page, filter).selectOption(choice);
      await listed(ids);
      await field(page, filter).selectOption('');
    }

    await see(page, '1 to 50, and more');
    await page.setViewportSize({ width: 390, height: 500 });
    await press(page, 'Escape', ']');
    await see(page, '51 to 62 of 62');
    const link = page.getByRole('link', { name: long });
    await link.scrollIntoViewIfNeeded();
    const place = () => page.evaluate(() => [scrollY, document.documentElement.scrollWidth]);
    const before = await place();
    expect(before).toEqual([expect.toSatisfy((y) => y > 0), 390]);
    await link.click();
    await see(page, 'Reviewer 2 approved it');
    await page.goBack();
    await see(page, '51 to 62 of 62');
    expect(await place()).toEqual(before);
    await press(page, 'Enter');
    await button(page, 'Take it back').click();
    await atItem(page, long);
    expect((await desk.client.show(job, long)).status).toBe('in_review');
  });

  it('takes a whole review by keyboard', async () => {
    const job = await desk.run([
      row('fix', 'total'),
      row('skip', 'payment'),
      row('override', 'shop'),
      row('reject', 'silent'),
      row('retry', 'amount'),
      row('fine', 'second'),
    ]);
    const page = await open(desk.server.url, {}, 'Reviewer 1');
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
    const first = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
    await atItem(first, 'a');
    const second = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 2');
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
    await eventually(async () => (await desk.client.show(job, 'a')).status).toBe('approved');

    const { decidedBy, value, decisions } = await desk.client.show(job, 'a');
    const [winner, loser] = decidedBy === 'Reviewer 1' ? racers : racers.toReversed();
    expect(value.shop).toBe(winner.shop);
    expect(decisions.filter(({ applied }) => applied)).toHaveLength(1);
    await see(loser.page, `Not applied: ${winner.name} approved this item first`);
    await loser.page.reload();
    await see(loser.page, `${winner.name} approved it`);
    expect(await field(loser.page, 'shop').inputValue()).toBe(winner.shop);
    expect(await loser.page.locator('.set-aside').textContent()).toContain(loser.shop);

    await loser.page.unrouteAll();
    await loser.page.getByRole('button', { name: 'Take it back' }).click();
    await atItem(loser.page, 'a');
    await loser.page.keyboard.press('a');
    await see(loser.page, /^Approved a$/);
    expect((await desk.client.show(job, 'a')).value.shop).toBe(loser.shop);
  });

  it('rejects a group, takes that back after a reload, retries it, and tells what came of that', async () => {
    const plans = { a: 'total', b: 'total', c: 'stubborn', d: 'shop', e: 'right' };
    const job = await desk.run(Object.entries(plans).map(([id, plan]) => row(id, plan)));
    await desk.client.review.claim(job, 'b', { by: 'Reviewer 2' });
    const page = await open(desk.server.url, { job, id: 'd' }, 'Reviewer 1');
    const waiting = async () => (await desk.client.review.list(job, { workflowIds: false })).map(({ id }) => id);
    await atItem(page, 'd');
    await answerDialog(page, 'r', 'Another shop');
    await atItem(page, 'a');
    await press(page, 'b');
    await see(page, '3 items wait');
    await press(page, 'g');
    await button(page, 'Reject all').waitFor();
    await see(page, 'Reviewer 2 has it open');
    await answerDialog(page, 'r', 'Wrong till');
    await see(page, 'Rejected 2 items. Left 1');
    await button(page, 'Undo').dblclick({ delay: 100 });
    await see(page, '3 items wait');
    expect(await waiting()).toEqual(['a', 'b', 'c']);

    await answerDialog(page, 't', 'Add the lines up');
    await see(page, 'Sent back 2 items');
    await see(page, '1 passed, 1 came back');
    expect(await desk.client.show(job, 'a')).toMatchObject({ status: 'accepted', hint: 'Add the lines up' });
    await see(page, '2 items wait');
    await desk.client.review.release(job, 'b', { by: 'Reviewer 2' });
    await answerDialog(page, 'r', 'Hopeless');
    await see(page, 'Nothing waits for review');

    const lead = await open(desk.server.url, { job }, 'Lead');
    await lead.getByRole('listitem').filter({ hasText: 'Hopeless' }).getByRole('button', { name: 'Take back' }).click();
    await see(lead, 'Took back 2 items');
    expect(await waiting()).toEqual(['b', 'c']);
  });
}

it('offers null and "left out" in an empty form, and invites no invented value', async () => {
  const schema = z.object({ name: z.string(), vat: z.string().nullable(), note: z.string().nullable().optional() });
  const job = await desk.run([row('a', 'silent')], { schema, validators: {} });
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  await atItem(page, 'a');
  await see(page, 'If it is not there, set null');
  expect(await page.getByRole('region', { name: 'Answer' }).textContent()).not.toContain('must be a string');
  await edit(page, 'Harbour Lane');
  await page.getByTitle('vat: null').click();
  await retype(page, 'note', 'a start');
  await page.getByTitle('note: left out').click();
  await press(page, 'Control+Enter');
  await see(page, /^Approved a$/);
  expect((await desk.client.show(job, 'a')).value).toEqual({ name: 'Harbour Lane', vat: null });
});

it('never takes typing for a command, and stores what the form shows', async () => {
  const topics = Array.from({ length: 30 }, (_, at) => `topic_${at}_${at % 2 ? 'odd' : 'even'}`);
  const schema = z.object({
    ref: z.union([z.string(), z.number()]),
    count: z.coerce.number().int(),
    topic: z.enum(topics),
    tags: z.array(z.string()),
    note: z.string().nullable().optional(),
    buyer: z.object({ age: z.int() }).optional(),
  });
  const given = { ref: 9001, count: 1, topic: topics[0], tags: ['w', 'x', 'y'], note: 'n' };
  const noW = ({ tags }) => tags.includes('w') && new RetryableFailure('No w.', { path: ['tags'] });
  const job = await desk.run([row('a', 'right')], asking(schema, given, { noW: (value) => noW(value) || undefined }));
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  const type = () => field(page, 'Type of ref').locator(':checked').textContent();
  await atItem(page, 'a');

  // The issue is on a list, so no field is selected.
  await edit(page, 'a straw\n');
  await see(page, 'That typing went nowhere');
  expect(await page.getByRole('heading', { name: 'Answer', exact: true }).count()).toBe(1);

  for (const [text, stored] of [
    ['PA-77', 'text'],
    ['77', 'number'],
    ['12345678901234567890', 'text'],
    ['000789', 'text'],
  ]) {
    await retype(page, 'ref', text);
    expect([await field(page, 'ref').inputValue(), await type(), await focused(page)]).toEqual([text, stored, 'ref']);
  }
  await retype(page, 'ref', '42');
  await field(page, 'Type of ref').selectOption('text');
  await retype(page, 'count', '00123');
  await press(page, 'Control+Enter');
  await see(page, 'cannot keep leading zeros');
  await see(page, 'must fit the schema');
  await retype(page, 'count', '123');
  await retype(page, 'topic', 'odd 17\n');

  await stopTime(page);
  for (const _ of [1, 2]) await field(page, 'Remove tags[0]').click();
  await page.keyboard.type('art');
  await field(page, 'Add to tags').click();
  await page.keyboard.type('part');
  await field(page, 'Add to buyer').click();
  await page.keyboard.type('40');
  await button(page, 'Set null').click();
  await field(page, 'note').click();
  await press(page, 'Delete', 'Escape', 'j');

  const value = { ref: '42', count: 123, topic: 'topic_17_odd', tags: ['x', 'y', 'part'], buyer: { age: 40 } };
  expect(JSON.parse(await field(page, 'Answer as JSON').inputValue())).toEqual(value);
  await retype(page, 'Answer as JSON', '{"ref": 9007199254740993}');
  await page.reload();
  await see(page, 'would be stored as 9007199254740992');
  await retype(page, 'Answer as JSON', JSON.stringify(value));
  await press(page, 'Control+Enter');
  await see(page, /^Approved a$/);
  expect(await desk.client.show(job, 'a')).toMatchObject({ value, decisions: [{ action: 'approve' }] });
});

it('labels by a key or two, counts a double press once, and undoes only the decision that is meant', async () => {
  const schema = z.object({ label: z.enum(['praise', 'complaint', 'other']) });
  const job = await desk.run(
    ['a', 'b', 'c', 'd'].map((id) => row(id, 'right')),
    asking(schema, { label: 'praise' }),
  );
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  const labels = async () => {
    const results = [];
    for await (const { value } of desk.client.results(job)) results.push(value?.label);
    return results;
  };
  await atItem(page, 'a');
  await stopTime(page);
  await press(page, 'a');
  await atItem(page, 'b');
  await press(page, 'a', '2');
  await button(page, 'Approve').click();
  await atItem(page, 'c');
  await button(page, 'Approve').click();

  // The decision applies, but its answer is lost.
  await page.route('**/item/decide?*', (route) => route.fetch().then(() => route.abort()));
  await press(page, '3', 'a');
  await see(page, 'did not confirm it');
  expect(await labels()).toEqual(['praise', 'complaint', 'other', undefined]);
  await page.reload();
  await see(page, 'Stored value');
  await stopTime(page);
  await press(page, 'u');
  await see(page, 'Item c waits again');
  await atItem(page, 'c');
  await press(page, 'u');

  // This one never arrives.
  await page.route('**/item/decide?*', (route) => route.abort());
  await press(page, 'a');
  await see(page, 'did not confirm it');
  await press(page, 'u');
  await see(page, 'no decision with the id');
  expect(await labels()).toEqual(['praise', 'complaint', undefined, undefined]);
});

it('approves nothing that is still being typed, and keeps edits without hiding a new answer', async () => {
  const job = await desk.run([row('a', 'shop'), row('b', 'total')]);
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  await atItem(page, 'a');
  let finishChecks;
  const slowValidator = new Promise((resolve) => (finishChecks = resolve));
  await page.route('**/item/check?*', (route) => slowValidator.then(() => route.continue()));
  await edit(page, 'Harbour');
  await press(page, 'Control+Enter');
  await page.keyboard.type(' Lane');
  finishChecks();
  await see(page, 'Not approved: you changed the answer');

  const decision = await holdRequest(page, '**/item/decide?*');
  await press(page, 'Control+Enter');
  const letThrough = await decision.arrived;
  await see(page, 'Saving…');
  await page.keyboard.type('stray');
  await letThrough();
  await atItem(page, 'b');
  expect((await desk.client.show(job, 'a')).value.shop).toBe('Harbour Lane');

  await press(page, 'Escape');
  await edit(page, '99');
  await press(page, 'Escape', 't');
  await page.keyboard.type('Add the lines');
  await desk.restart(() => see(page, 'The server is not answering'));
  await page.reload();
  await atItem(page, 'b');
  expect(await field(page, 'total').inputValue()).toBe('99');
  await press(page, 't');
  expect(await page.getByLabel('Hint for the model').inputValue()).toBe('Add the lines');
  await press(page, 'Enter');
  await see(page, 'Sent back b');
  await eventually(async () => (await desk.client.show(job, 'b')).status).toBe('accepted');
  await page.goto(page.url().replace(/#.*/, `#job=${job}&id=b`));
  await see(page, 'Stored value');
  expect(await field(page, 'total').inputValue()).toBe('47.6');
  expect(await page.locator('.set-aside .changes').textContent()).toBe('total 21.5 → 99');
});

it('steps through the matches in a long source, and stays put while the reviewer types', async () => {
  const pages = Array.from({ length: 50 }, (_, at) => `Page ${at + 1} of 50\n${'Some terms.\n'.repeat(20)}`);
  const text = pages.with(43, `${pages[43]}Pay within 30 days, or 12 a day.\n`).join('\f');
  const job = await desk.run([row('a', 'right', text)], asking(z.object({ days: z.int() }), { days: 30 }));
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  const scrolled = () => page.locator('.source .pane').evaluate((pane) => pane.scrollTop);
  await atItem(page, 'a');
  await see(page, 'match 1 of 2, page 30');
  const first = await scrolled();
  await press(page, ']');
  await see(page, 'match 2 of 2, page 44');
  const second = await scrolled();
  expect(second).toBeGreaterThan(first);

  await edit(page, '12');
  await see(page, 'match 2 of 2, page 44');
  expect(await scrolled()).toBe(second);
  await press(page, 'F3');
  await see(page, 'match 1 of 2, page 12');
  expect([(await scrolled()) < first, await focused(page)]).toEqual([true, 'days']);
});

it("opens a PDF at the value's page without losing the keys to it, and an image that zooms, pans and rotates", async () => {
  const folder = scratch();
  writeFileSync(join(folder, 'a.pdf'), pdfOf([['Terms'], ['Harbour Lane Hardware']]));
  writeFileSync(join(folder, 'b.png'), PIXEL);
  const job = await desk.run(folder, { validators: {}, review: { audit: 1 } });
  const page = await open(desk.server.url, { job, id: 'a.pdf' }, 'Reviewer 1');
  await atItem(page, 'a.pdf');
  await see(page, 'drawn at random');
  await page.locator('iframe[title="a.pdf"][src^="blob:"][src*="#page=2"]').click();
  await page.waitForFunction(() => document.hasFocus() && document.activeElement.tagName !== 'IFRAME');
  await press(page, 'a');

  await atItem(page, 'b.png');
  const image = page.getByAltText('b.png');
  expect(await image.evaluate((img) => img.decode().then(() => img.naturalWidth))).toBe(1);
  await press(page, 'z', 'ArrowRight', 'o');
  expect(await image.evaluate((img) => img.style.transform)).toBe('translate(-80px, 0px) scale(2) rotate(90deg)');
  await answerDialog(page, 'r', 'Blank');
  await see(page, 'Nothing waits for review');
  await press(page, 'b');
  await see(page, /1 of 2 wrong; 95% interval 9\.5% to 90\.5%/);
});

it('shows markup in a source, a reply, an id and a name as text', async () => {
  const markup = '<script>alert(1)</script><img src=x onerror=alert(1)><b>Bold</b>';
  const id = '<img src=x>/..#?';
  const job = await desk.run([row(id, 'markup', `${markup}\n${RECEIPT}`)]);
  const page = await open(desk.server.url, { job }, '<img src=y>');
  await page.getByRole('link', { name: id }).click();
  await atItem(page, id);

  expect(await page.getByRole('region', { name: 'Source' }).textContent()).toContain(`${markup}\n${RECEIPT}`);
  expect(await page.getByRole('region', { name: 'History' }).textContent()).toContain('<img src=x onerror=alert(1)>');
  expect(await field(page, 'shop').inputValue()).toBe('<b>Bold</b> & Sons');
  expect(await page.locator('body script, body img:not([src="icon.svg"]), pre b').count()).toBe(0);
});

it('warns of a value that was perhaps bent to pass', async () => {
  const bent = { ...RIGHT, lines: RIGHT.lines.slice(1), total: 39.8 };
  const model = simulated({ plan: [{ value: { ...bent, total: 47.6 } }, { value: bent }] });
  const job = await desk.run([row('a', 'right')], { model });
  const page = await open(desk.server.url, { job, id: 'a' }, 'Reviewer 1');
  await page.locator('.banner', { hasText: /Perhaps bent.*from 47\.6 to 39\.8/ }).waitFor();
});

it('sums a job up, goes through its groups by key, and fits a narrow screen', async () => {
  const plans = ['right', 'right', 'second', 'total', 'total', 'shop'];
  const job = await desk.run(
    plans.map((plan, at) => row(`receipt-${at}`, plan)),
    { budget: 5 },
  );
  const page = await open(desk.server.url, {}, 'Reviewer 1');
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

it('keeps a working link when a bad one is opened, and says why a link does not work', async () => {
  const job = await desk.run([row('a', 'total')]);
  const before = await desk.serve();
  const page = await open(before.url, { job }, 'Reviewer 1');
  await see(page, '1 item waits');
  const bookmark = await page.context().newPage();
  await bookmark.goto(before.url.replace(/token=.*/, 'token=old'));
  await see(bookmark, 'link no longer works, so it uses another');
  await bookmark.close();
  await page.reload();
  await see(page, '1 item waits');

  await before.close();
  const after = await desk.serve({ port: before.port });
  onTestFinished(after.close);
  await see(page, 'This link no longer works');
  await (await page.context().newPage()).goto(after.url);
  await see(page, '1 item waits');

  // A proxy that the server has not been told of.
  const proxy = createServer((from, to) => {
    const headers = { ...from.headers, host: `127.0.0.1:${after.port}` };
    const options = { host: '127.0.0.1', port: after.port, path: from.url, method: from.method, headers };
    from.pipe(
      request(options, (answer) => answer.pipe(to.writeHead(answer.statusCode, answer.headers))).on('error', () =>
        to.destroy(),
      ),
    );
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  await page.goto(after.url.replace(`:${after.port}`, `:${proxy.address().port}`));
  await see(page, 'name it with the "publicUrl" option');
});
