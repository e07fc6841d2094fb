import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium, type Page } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe'];
const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM_PATH ?? onPath.find(existsSync);

export const hasBrowser = executablePath !== undefined;
export const NO_BROWSER = 'Chromium is not installed: put it on PATH, or set CHROMIUM_PATH';

export function launchBrowser() {
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

export const VIEWPORT = { width: 1280, height: 800 };

/** A blank page in a browser profile of its own. */
export async function newProfile(browser: Browser) {
  const context = await browser.newContext({ viewport: VIEWPORT });
  // Only a hang reaches this, even on a busy machine.
  context.setDefaultTimeout(90_000);
  return context.newPage();
}

/** Opens the link as a new reviewer. Without a name, the link must prove one. */
export async function signIn(page: Page, url: string, name?: string) {
  await page.goto(url);
  if (name === undefined) return page;
  await page.getByLabel('Your name').pressSequentially(name);
  await page.keyboard.press('Enter');
  return page;
}
