/// <reference lib="dom" />
import type { Page } from 'playwright-core';
import { answerTo } from './receipts.js';

export type Timings = Record<'list' | 'next' | 'decision', number[]>;

const LIST = '.waiting li';
const ITEM = '.workbench .answer';

/** Works as a reviewer does, by the keyboard: opens the list, opens an item, corrects its total and approves it. */
export async function review(page: Page, count: number): Promise<Timings> {
  const timings: Timings = { list: [], next: [], decision: [] };
  await page.locator(LIST).first().waitFor();
  for (let done = 0; done < count; done++) {
    timings.next.push(await timeKey(page, 'n', ITEM));
    const id = String(await page.locator('h1').textContent());
    await page.locator('.answer > header .tag.bad').waitFor();
    await page.keyboard.press('e');
    await page.keyboard.type(String(answerTo(Number(id)).total));
    await page.getByText('Passes every check').waitFor();
    timings.decision.push(await timeKey(page, 'Control+Enter', '.toast span', `Approved ${id}`));
    await page.locator(`h1:not([title="${id}"])`).waitFor();
    timings.list.push(await timeKey(page, 'b', LIST));
  }
  return timings;
}

/** Retries or rejects the group that is on the screen, and gives the time until the page confirms it. */
export async function decideGroup(page: Page, key: 't' | 'r', confirmation: string): Promise<number> {
  await page.locator(LIST).first().waitFor();
  await page.keyboard.press(key);
  await page.getByRole('dialog').waitFor();
  await page.keyboard.type('Misread');
  return timeKey(page, 'Enter', '.toast span', confirmation);
}

/** From the key going down to the first frame that shows its outcome, by the page's own clock. */
async function timeKey(page: Page, key: string, selector: string, text = ''): Promise<number> {
  const watch = await page.evaluateHandle(
    (awaited) => ({
      ms: new Promise<number>((resolve, reject) => {
        let pressedAt: number;
        const look = (): void => {
          if (document.querySelector(awaited.selector)?.textContent.startsWith(awaited.text))
            resolve(performance.now() - pressedAt);
          else if (performance.now() - pressedAt > 90_000) reject(new Error(`${awaited.selector} never appeared.`));
          else requestAnimationFrame(look);
        };
        const begin = ({ timeStamp }: Event): void => {
          pressedAt = timeStamp;
          requestAnimationFrame(look);
        };
        addEventListener('keydown', begin, { once: true, capture: true });
      }),
    }),
    { selector, text },
  );
  await page.keyboard.press(key);
  return watch.evaluate(({ ms }) => ms);
}
