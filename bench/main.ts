// Usage: npm run bench -- [names…] [--repeats N] [--quick]. The report goes to stdout, and progress to stderr.
import { join } from 'node:path';
import { Argument, Command } from 'commander';
import { positive } from '../cli/flags/parsers.js';
import { messageOf } from '../src/core/text.js';
import { ensureTemporal } from '../src/engine/engine.js';
import { now, secondsBetween } from './harness/clock.js';
import type { Figure, Measure } from './harness/measure.js';
import { JITI, launch, ROOT } from './harness/programs.js';
import { describeMachine, digits, holds, type Summary, summarize, tables } from './harness/report.js';
import { type Scope, scoped } from './harness/scope.js';
import { actions } from './measures/actions.js';
import { batches } from './measures/batches.js';
import { browse } from './measures/browse.js';
import { certify } from './measures/certify.js';
import { certifyRate } from './measures/certify-rate.js';
import { commands } from './measures/commands.js';
import { documents } from './measures/documents.js';
import { evidence } from './measures/evidence.js';
import { examples } from './measures/examples.js';
import { learn } from './measures/learn.js';
import { load } from './measures/load.js';
import { rateLimit } from './measures/rate-limit.js';
import { recovery } from './measures/recovery.js';
import { review } from './measures/review.js';
import { reviewRate } from './measures/review-rate.js';
import { scale } from './measures/scale.js';
import { serve } from './measures/serve.js';
import { start } from './measures/start.js';
import { steady } from './measures/steady.js';
import { throughput } from './measures/throughput.js';

const MEASURES: Record<string, Measure> = {
  steady,
  throughput,
  scale,
  load,
  start,
  commands,
  recovery,
  actions,
  'rate-limit': rateLimit,
  review,
  'review-rate': reviewRate,
  serve,
  browse,
  certify,
  'certify-rate': certifyRate,
  learn,
  evidence,
  examples,
  documents,
  batches,
};
/** These print their own reports. */
const SCRIPTS = ['model', 'confidence', 'mending', 'files'];
const ONLY_IF_NAMED = [
  'scale',
  'load',
  'commands',
  'review',
  'browse',
  'certify',
  'learn',
  'evidence',
  'examples',
  'documents',
  'batches',
  ...SCRIPTS,
];
const EXIT = { held: 0, missed: 1, failed: 2, interrupted: 130 };

interface Flags {
  repeats?: number;
  quick?: boolean;
}

async function bench(scope: Scope, names: string[], flags: Flags): Promise<void> {
  const chosen = Object.entries(MEASURES).filter(([name]) =>
    names.length === 0 ? !ONLY_IF_NAMED.includes(name) : names.includes(name),
  );
  for (const [, measure] of chosen) await measure.prepare?.(scope);
  if (chosen.length > 0) await report(scope, chosen, flags);

  for (const name of SCRIPTS.filter((script) => names.includes(script))) {
    const args = [JITI, join(ROOT, `bench/${name}.ts`)];
    // SIGTERM lets a script end what it started.
    await launch(scope, process.execPath, args, { cwd: ROOT, stdio: 'inherit', killSignal: 'SIGTERM' }).ended;
  }
}

async function report(scope: Scope, chosen: [string, Measure][], flags: Flags): Promise<void> {
  const machine = describeMachine(await ensureTemporal({ log: console.error }));
  const summaries: Summary[] = [];
  const failures: string[] = [];
  for (const [name, measure] of chosen) {
    try {
      summaries.push(...summarize(name, await repeat(scope, name, measure, flags)));
    } catch (error) {
      console.error(`${name} stopped: ${scope.signal.aborted ? 'interrupted' : messageOf(error)}`);
      failures.push(name);
      if (scope.signal.aborted) break;
    }
  }

  const paragraphs = [
    flags.quick && '**A quick run: the loads are too small for the targets to mean anything.**',
    failures.length > 0 && `**Did not finish: ${failures.join(', ')}.**`,
    ...tables(summaries),
    'The model is simulated, on loopback. Rows are 1 KB, and one in five needs a second attempt.',
    ...chosen.map(([, measure]) => measure.note?.()),
    machine,
  ];
  console.log(paragraphs.filter(Boolean).join('\n\n'));
  if (failures.length > 0) process.exitCode = EXIT.failed;
  else process.exitCode = flags.quick || summaries.every(holds) ? EXIT.held : EXIT.missed;
}

async function repeat(scope: Scope, name: string, measure: Measure, flags: Flags): Promise<Figure[][]> {
  const { quick = false, repeats = quick ? 1 : 3 } = flags;
  const times = measure.once ? 1 : repeats;
  const all: Figure[][] = [];
  while (all.length < times) {
    const startedAt = now();
    all.push(await measure.run(scope, quick));
    console.error(`${name}: ${all.length} of ${times} took ${digits(secondsBetween(startedAt, now()))} s`);
  }
  return all;
}

async function main(names: string[], flags: Flags): Promise<void> {
  const interruption = new AbortController();
  const { signal } = interruption;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());
  // Dying on the spot, as when a pipe's reader has gone, would leave the servers running.
  process.on('uncaughtException', (error) => {
    if (!signal.aborted) console.error(error);
    interruption.abort();
  });
  try {
    await scoped({ signal }, (scope) => bench(scope, names, flags));
  } catch (error) {
    if (!signal.aborted) console.error(messageOf(error));
    process.exitCode = EXIT.failed;
  }
  if (signal.aborted) process.exitCode = EXIT.interrupted;
}

const onlyOnce = Object.keys(MEASURES).filter((name) => MEASURES[name]?.once);

void new Command('npm run bench --')
  .description('Measures the built CLI. Exits 1 if a target is missed, and 2 if a run fails.')
  .addArgument(
    new Argument('[names...]', `what to measure, by default all but ${ONLY_IF_NAMED.join(', ')}`).choices([
      ...Object.keys(MEASURES),
      ...SCRIPTS,
    ]),
  )
  .option('--repeats <n>', `runs of each measure (default: 3; always one of ${onlyOnce.join(', ')})`, positive)
  .option('--quick', 'small loads, once, to show that the benchmark works')
  .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.failed))
  .action(main)
  .parseAsync();
