import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { distPath } from '../src/engine/package-root.js';
import type { Worker } from '../worker/worker.js';
import type { Globals } from './command.js';
import { port } from './flags/parsers.js';

export interface PageFlags {
  port?: number;
  host?: string;
  publicUrl?: string;
}

export function addPageFlags(command: Command): Command {
  return command
    .option('--port <port>', "the review page's port (default: its usual one, or else a free one)", port)
    .option('--host <address>', 'the address that it listens on (default: 127.0.0.1)')
    .option('--public-url <url>', 'the address at which colleagues reach it, through a TLS proxy');
}

export async function servePage(
  worker: Worker,
  flags: Globals & PageFlags,
): Promise<{ url: string; close(): Promise<void> }> {
  const { serveReviews } = await import('../web/server.js');
  const { port, host, publicUrl, dataDir } = flags;
  const options = {
    client: worker.client,
    checkDraft: worker.checkDraft.bind(worker),
    pageDir: distPath('page'),
    token: process.env.AMENDS_REVIEW_TOKEN || (await tokenOf(dataDir)),
    host,
    publicUrl,
  };
  if (port !== undefined) return serveReviews({ ...options, port });

  // Open tabs, and the drafts that a browser keeps, belong to an address, so the first port is kept for later.
  const path = join(dataDir, 'review-port');
  const usual = Number(await readFile(path, 'utf8').catch(() => 0));
  const page = await serveReviews({ ...options, port: usual }).catch(() => serveReviews(options));
  if (!usual) await writeFile(path, String(page.port)).catch(() => {});
  return page;
}

/** Kept in the data directory, so that colleagues' links outlive a restart. Deleting the file revokes them. */
async function tokenOf(dataDir: string): Promise<string> {
  const path = join(dataDir, 'review-token');
  const kept = (await readFile(path, 'utf8').catch(() => '')).trim();
  if (kept) return kept;
  const token = randomBytes(24).toString('base64url');
  await mkdir(dataDir, { recursive: true });
  await writeFile(path, token, { mode: 0o600 });
  return token;
}
