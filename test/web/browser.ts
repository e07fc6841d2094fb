import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe'];
const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM_PATH ?? onPath.find(existsSync);

export const hasBrowser = executablePath !== undefined;
export const NO_BROWSER = 'Chromium is not installed: put it on PATH, or set CHROMIUM_PATH';

export function launchBrowser() {
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** Opens the link as a new reviewer with a browser profile of their own. */
export async function signIn(browser: Browser, url: string, name?: string, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  // Only a hang reaches this, even on a busy machine.
  context.setDefaultTimeout(90_000);
  const page = await context.newPage();
  await page.goto(url);
  if (name === undefined) return page;
  await page.getByLabel('Your name').pressSequentially(name);
  await page.keyboard.press('Enter');
  return page;
}
