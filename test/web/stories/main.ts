import { expect, it } from 'vitest';
import { RECEIPT, RIGHT, row } from '../receipts.js';
import { answerDialog, atItem, button, edit, eventually, field, press, retype, see } from '../reviewer.js';
import { open } from './shared.js';

/** A review from end to end, for either kind of ledger. */
export function mainStories(desk) {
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
