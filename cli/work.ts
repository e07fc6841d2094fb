import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Client } from '../src/client/client.js';
import { count } from '../src/core/text.js';
import type { JobStatus } from '../src/core/views.js';
import type { Worker } from '../worker/start.js';
import { type Globals, withWorker } from './command.js';
import { EXIT } from './exit-codes.js';
import type { MetricsFlags } from './flags/metrics.js';
import { interruption, untilAborted } from './interrupt.js';
import { type PageFlags, servePage } from './page.js';
import { eventPrinter } from './print/events.js';
import { nearby, note, print, stderrColors, suggest } from './print/output.js';
import { ProgressLine } from './print/progress.js';
import { describeJob, nextSteps, noteOpenBatches } from './print/summary.js';

/** How long the page stays after the last decision, so that it can be taken back. */
const UNDO_MS = 20_000;

export interface WorkFlags extends Globals, PageFlags, MetricsFlags {
  out?: string;
  wait?: boolean;
}

/** What a command did to get a job ready. `facts` go into its JSON. */
export interface Prepared {
  job: string;
  facts?: object;
  /** Of the input that it submitted, which the results must answer. */
  inputRevision?: number;
  /** Said once the work is done: more for the JSON, and lines for a person. */
  afterwards?(status: JobStatus): Promise<{ facts: object; lines: string[] } | undefined>;
}

export function addOutFlag(command: Command): Command {
  return command.option(
    '--out <file>',
    'the results, as .jsonl, .json, .csv, .tsv or .xlsx (default: in the data directory)',
  );
}

/** What `run`, `resume` and `retry` share: work on a job in the foreground, write its results, and sum it up. */
export async function workOn(
  flags: WorkFlags,
  prepare: (worker: Worker) => Promise<Prepared>,
  { create = false } = {},
): Promise<number> {
  if (flags.out) await (await import('../src/files/export.js')).checkExportPath(flags.out);
  const line = new ProgressLine();
  const printEvent = eventPrinter();
  const onEvent: typeof printEvent = (event) => {
    if (event.type === 'trouble') line.setTrouble(event.message);
    else printEvent(event);
  };

  const { metricsPort, metricsHost } = flags;
  return withWorker(flags, { create, onEvent, metricsPort, metricsHost }, async (worker) => {
    const { job, facts, inputRevision, afterwards } = await prepare(worker);
    const signal = interruption();
    const drained = untilAborted(signal).then(() => worker.drain());
    let status = await workUntilRest(worker, job, flags, line, signal);
    if (signal.aborted) status = await drained.then(() => worker.client.status(job));

    // Stopping the worker is mostly waiting, which the export can fill.
    const [, out] = await Promise.all([
      worker.drain(),
      worker.client.saveResults(job, { out: flags.out, inputRevision }),
    ]);
    const more = signal.aborted ? undefined : await afterwards?.(status);
    print(flags, { ...status, ...facts, ...more?.facts, out, interrupted: signal.aborted }, (shown) => [
      ...describeJob(shown),
      `Results: ${nearby(out)}`,
      ...(more?.lines ?? []),
      ...(status.state === 'open' ? [] : nextSteps(flags, status)),
    ]);

    noteOpenBatches(flags, status);
    if (status.state === 'open') {
      note(`Stopped, with nothing lost. To resume, run the same command again, or: ${suggest(flags, 'resume', job)}`);
      return EXIT.interrupted;
    }
    if (status.pause && flags.json) note(`Paused: ${status.pause.message}`);
    return status.pause ? EXIT.paused : status.counts.failed > 0 ? EXIT.failed : EXIT.done;
  });
}

async function workUntilRest(
  worker: Worker,
  job: string,
  flags: WorkFlags,
  line: ProgressLine,
  signal: AbortSignal,
): Promise<JobStatus> {
  const { client } = worker;
  if (!flags.wait && (await worker.leaveToReviewers(job))) return client.status(job);
  const { state, counts } = await client.progress(job);
  const page = flags.wait ? await servePage(worker, flags) : undefined;
  const shown = new AbortController();
  try {
    if (page) note(`Review page: ${page.url}`);
    const uiUrl = state === 'open' || page ? await worker.uiUrl() : undefined;
    if (uiUrl) note(stderrColors.dim(`Temporal's UI, while this runs: ${uiUrl}`));
    if (counts.pending > 0) void line.follow(client, job, shown.signal, { pilot: 'sample' in flags });

    let status = await worker.runJob(job, { signal });
    if (!page || status.pause || signal.aborted) return status;
    if (status.counts.in_review > 0) note(`Waiting for decisions on ${count(status.counts.in_review, 'item')}.`);
    while (!status.pause && !signal.aborted) {
      if (status.counts.in_review > 0) for await (const _ of client.follow(job, { untilReviewed: true, signal }));
      else if (!page.isInUse() || !(await awaitUndo(client, job, signal))) break;
      status = await worker.runJob(job, { signal });
    }
    return status;
  } finally {
    shown.abort();
    await page?.close();
  }
}

/** Gives the last decision's reviewer time to take it back, and says whether they did. */
async function awaitUndo(client: Client, job: string, signal: AbortSignal): Promise<boolean> {
  if ((await client.review.decisions(job, { limit: 1 })).length === 0) return false;
  note(`Everything is decided. The page stays for ${UNDO_MS / 1000} s, in case of an undo. Ctrl-C ends it now.`);
  for (const end = Date.now() + UNDO_MS; Date.now() < end && !signal.aborted; await sleep(250))
    if ((await client.progress(job)).counts.in_review > 0) return true;
  return false;
}
