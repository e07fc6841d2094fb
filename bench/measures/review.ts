import { ok, strictEqual } from 'node:assert';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { type Client, connect } from '../../src/client/index.js';
import { Server } from '../../src/engine/server.js';
import { queueQuery } from '../../src/protocol/workflows.js';
import { hasBrowser, launchBrowser, NO_BROWSER, newProfile, signIn } from '../../test/web/browser.js';
import { now, secondsBetween } from '../harness/clock.js';
import { watchMemory } from '../harness/footprint.js';
import type { Figure, Measure } from '../harness/measure.js';
import { launch, type Program, ROOT } from '../harness/programs.js';
import { digits } from '../harness/report.js';
import { type Scope, tempFolder } from '../harness/scope.js';
import { receiptLine } from '../review/receipts.js';
import { decideGroup, review as reviewItems, type Timings } from '../review/reviewer.js';

const JOB = 'queue';
const STEPS = {
  list: { label: 'The list appears', target: { atMost: 200 } },
  next: { label: 'The next item appears', target: { atMost: 200 } },
  decision: { label: 'A decision is confirmed', target: { atMost: 300 } },
};

/** Is the page quick, and the worker small, with a long queue? One command fills the queue and serves it. */
export const review: Measure = {
  once: true,
  prepare: async () => ok(hasBrowser, NO_BROWSER),
  note: () => 'In `review`, every row goes to review. Times run from a key to the frame that shows it, in Chromium.',
  async run(scope, quick) {
    // The reviews come on top, so that the queue is never shorter than its size while they are timed.
    const [size, reviews] = quick ? [300, 5] : [100_000, 100];
    const rows = size + reviews;
    const { command, client, open } = await startJob(scope, rows);
    const workerPeak = watchMemory(scope, () => command.child.pid);
    const untilAsked = async (): Promise<number> => {
      while ((await client.progress(JOB)).counts.pending > 0) await command.during(sleep(500));
      return now();
    };

    await command.said(/Waiting for decisions/);
    const waitingAt = now();
    await verifyQueue(client, rows);
    const totals = await open('total');
    const timings = await reviewItems(totals, reviews);
    strictEqual((await client.progress(JOB)).counts.in_review, size);

    const lookups = await timeLookups(client, rows);

    const retried = Math.floor(rows / 10);
    const retryMs = await decideGroup(await open('shop'), 't', `Sent back ${digits(retried)} items`);
    const retrySeconds = secondsBetween(now(), await untilAsked());
    const rejectMs = await decideGroup(totals, 'r', `Rejected ${digits(size - retried)} items`);
    const { approved, accepted, rejected } = (await client.progress(JOB)).counts;
    strictEqual(`${[approved, accepted, rejected]}`, `${[reviews, retried, size - retried]}`);

    return [
      ...figuresOf(timings, `${digits(size)} waiting`),
      ...lookups,
      { label: "Worker's peak memory", value: workerPeak() / 2 ** 20, unit: 'MB', target: { under: 600 } },
      { label: 'Until all rows wait', value: secondsBetween(command.startedAt, waitingAt), unit: 's' },
      { label: `Retrying ${digits(retried)} is confirmed`, value: retryMs, unit: 'ms' },
      { label: 'Their new rounds have ended', value: retrySeconds, unit: 's' },
      { label: `Rejecting ${digits(size - retried)} is confirmed`, value: rejectMs, unit: 'ms' },
    ];
  },
};

interface Running {
  command: Program;
  client: Client;
  /** A reviewer's page, at the group of items that have this field wrong. */
  open(field: string): Promise<Page>;
}

async function startJob(scope: Scope, rows: number): Promise<Running> {
  const folder = await tempFolder(scope);
  const [input, dataDir] = [join(folder, 'rows.jsonl'), join(folder, '.amends')];
  await writeFile(
    input,
    Array.from({ length: rows }, (_, at) => receiptLine(at + 1)),
  );
  scope.defer(() => new Server(dataDir).halt());
  const args = [join(ROOT, 'dist/cli/main.js'), 'run', join(ROOT, 'bench/review/task.ts'), input, '--wait'];
  const command = launch(scope, process.execPath, [...args, '--job', JOB], { cwd: folder });
  const [, link] = await command.said(/Review page: (\S+)/);

  const [client, browser] = [await connect({ dataDir }), await launchBrowser()];
  scope.defer(() => Promise.all([client.close(), browser.close()]));
  return {
    command,
    client,
    open: async (field) =>
      signIn(await newProfile(browser), `${link}#${new URLSearchParams({ job: JOB, rule: 'grounded', field })}`, field),
  };
}

/** What the page asks of the server as a lead searches, and as the overview polls. Each is the median of five. */
async function timeLookups(client: Client, rows: number): Promise<Figure[]> {
  const { browse } = client.review;
  const lookups = {
    'A search for the last row': () => browse(JOB, { text: `Receipt #${rows}` }),
    'A search that finds nothing': () => browse(JOB, { text: 'nowhere' }),
    'All items, least confident first': () => browse(JOB, { sort: 'least_confident' }),
    "The overview's poll": () => client.jobs(),
  };
  const figures: Figure[] = [];
  for (const [label, lookUp] of Object.entries(lookups)) {
    const times: number[] = [];
    while (times.length < 5) {
      const start = now();
      await lookUp();
      times.push(1000 * secondsBetween(start, now()));
    }
    figures.push({ label, value: times.sort((a, b) => a - b)[2] as number, unit: 'ms', target: { atMost: 300 } });
  }
  return figures;
}

/** Fails unless the queue workflow has heard of every item. */
async function verifyQueue(client: Client, rows: number): Promise<void> {
  const { workflowId } = await client.show(JOB, String(rows));
  const queue = (await client.temporal()).workflow.getHandle(String(workflowId).replace(/item\/\d+$/, 'reviews'));
  const { count, received } = await queue.query(queueQuery);
  strictEqual(count, rows);
  ok(received.enqueue >= count, `The queue heard ${JSON.stringify(received)}.`);
}

function figuresOf(timings: Timings, when: string): Figure[] {
  return Object.entries(STEPS).flatMap(([step, { label, target }]) => {
    const sorted = timings[step as keyof Timings].toSorted((a, b) => a - b);
    const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? Number.NaN;
    return [
      { label: `${label}, ${when}: median`, value: at(0.5), unit: 'ms' },
      { label: `${label}, ${when}: 95th percentile`, value: at(0.95), unit: 'ms', target },
      { label: `${label}, ${when}: worst`, value: at(1), unit: 'ms' },
    ];
  });
}
