// With a long queue, how fast are the list, the next item and a decision, and how large does the worker grow?
// The built CLI fills the queue from the simulated model and then serves it; this process is the reviewer, over HTTP.
// Usage: npm run build && npx jiti bench/review.ts [items]
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { DecisionOutcome, ItemDetail, JobStatus } from '../src/client/index.js';
import { distPath } from '../src/engine/package-root.js';

const items = Number(process.argv[2] ?? 10_000);
const reviews = Math.min(100, items);
const LIMITS_MS = { list: 200, next: 200, decision: 300, overview: undefined, check: undefined };
const LIMIT_MB = 600;

const TASK = `
const { RetryableFailure } = require(${JSON.stringify(distPath('src', 'index.js'))});
module.exports = {
  name: 'queue',
  model: 'simulated',
  prompt: '{{text}}',
  schema: { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] },
  validators: {
    totalIsPrinted({ total }, { input }) {
      if (total !== input.total) throw new RetryableFailure('That is not the total.', { path: ['total'] });
    },
  },
  pauseWhen: { exhausted: 1 },
};`;
const RECORD_PEAK = `process.on('exit', () => require('node:fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)));`;

const dir = mkdtempSync(join(tmpdir(), 'amends-bench-'));
const times = new Map<keyof typeof LIMITS_MS, number[]>();

function amends(...args: string[]): ChildProcess {
  const argv = ['--require', './record-peak.cjs', distPath('cli', 'main.js'), ...args];
  return spawn(process.execPath, argv, { cwd: dir, stdio: ['ignore', 'pipe', 'inherit'] });
}

async function peakMbAtExit(command: ChildProcess): Promise<number> {
  command.stdout?.resume();
  if (command.exitCode === null) await once(command, 'exit');
  return Math.round(Number(readFileSync(join(dir, 'peak'), 'utf8')) / 1024);
}

async function linkFrom({ stdout }: ChildProcess): Promise<URL> {
  for await (const line of createInterface(stdout as NodeJS.ReadableStream)) {
    const [link] = /http\S+/.exec(line) ?? [];
    if (link) return new URL(link);
  }
  throw new Error('"amends review" printed no link.');
}

async function timed<Result>(what: keyof typeof LIMITS_MS, work: () => Promise<Result>): Promise<Result> {
  const startedAt = performance.now();
  const result = await work();
  times.set(what, [...(times.get(what) ?? []), performance.now() - startedAt]);
  return result;
}

/** Makes the requests that the page makes, on items spread over the whole queue. */
async function review(link: URL): Promise<void> {
  async function call<Result>(path: string, body?: object): Promise<Result> {
    const response = await fetch(new URL(`api/jobs/queue${path}`, link), {
      headers: { authorization: `Bearer ${link.searchParams.get('token')}` },
      ...(body && { method: 'POST', body: JSON.stringify({ by: 'bench', ...body }) }),
    });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response.json() as Promise<Result>;
  }

  for (let done = 0; done < reviews; done++) {
    const { counts } = await timed('overview', () => call<JobStatus>(''));
    if (counts.in_review !== items - done) throw new Error(`${counts.in_review} items wait, not ${items - done}.`);
    const after = String(1 + Math.floor((done * items) / reviews));
    await timed('list', () => Promise.all([call('/groups'), call(`/waiting?limit=51&after=${after}`)]));
    const { id, revision, input } = await timed('next', () => call<ItemDetail>('/next', { after }));
    const value = { total: input.total };
    await timed('check', () => call(`/item/check?id=${id}`, { value }));
    await timed('decision', () =>
      call<DecisionOutcome>(`/item/decide?id=${id}`, { action: 'approve', revision, value }),
    );
  }
}

function report(peaksMb: Record<string, number>): void {
  const rows = [...times].map(([what, samples]) => {
    const sorted = samples.toSorted((a, b) => a - b);
    const at = (share: number): number => Math.round(sorted[Math.ceil(share * sorted.length) - 1] as number);
    const limit = LIMITS_MS[what];
    if (limit && at(0.95) > limit) process.exitCode = 1;
    return { what, 'median ms': at(0.5), '95th ms': at(0.95), 'worst ms': at(1), 'limit for the 95th': limit ?? '' };
  });
  console.log(`${items} items waiting, ${reviews} of them approved. The replies were simulated.`);
  console.table(rows);
  console.table(Object.entries(peaksMb).map(([worker, peak]) => ({ worker, 'peak MB': peak, limit: LIMIT_MB })));
  if (Object.values(peaksMb).some((peak) => peak > LIMIT_MB)) process.exitCode = 1;
}

try {
  const receipt = (total: number): string =>
    JSON.stringify({ total, text: `${'Item 1.00\n'.repeat(80)}Total ${total}` });
  writeFileSync(join(dir, 'rows.jsonl'), Array.from({ length: items }, (_, at) => receipt(at + 0.25)).join('\n'));
  writeFileSync(join(dir, 'task.cjs'), TASK);
  writeFileSync(join(dir, 'record-peak.cjs'), RECORD_PEAK);

  const filling = await peakMbAtExit(amends('run', 'task.cjs', 'rows.jsonl'));
  const server = amends('review');
  await linkFrom(server)
    .then(review)
    .finally(() => {
      server.kill('SIGINT');
      return peakMbAtExit(server);
    });
  report({ 'filling the queue': filling, 'serving reviews': await peakMbAtExit(server) });
} finally {
  rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
}
