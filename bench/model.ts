// Amends beside its peers on a real model. docs/local-model.md has the method.
// Usage: npm run bench -- model, or with flags: npx jiti bench/model.ts --help
import { basename, join } from 'node:path';
import { Command, Option } from 'commander';
import { positive } from '../cli/flags/parsers.js';
import { SERVERS } from '../scripts/model/servers.js';
import { ensureGguf, ggufPath } from '../scripts/model/weights.js';
import { messageOf } from '../src/core/text.js';
import { cacheDir } from '../src/engine/program.js';
import { installPeers } from './harness/peers.js';
import { type Scope, scoped } from './harness/scope.js';
import { CONTENDERS } from './model/contenders.js';
import { DATASETS, spread } from './model/datasets.js';
import { startRecorder } from './model/recorder.js';
import { feedbackGain, type Results, shortfalls, table } from './model/report.js';
import { score } from './model/score.js';

const DECODINGS = ['constrained', 'unconstrained'];
const TEMPERATURE = 0.7;
const SLOTS = 4;

interface Flags {
  datasets: (keyof typeof DATASETS)[];
  contenders: (keyof typeof CONTENDERS)[];
  decodings: string[];
  attempts: number;
  tune?: number;
  baseUrl?: string;
  replies: string;
}

async function bench(scope: Scope, flags: Flags): Promise<void> {
  const datasets = flags.datasets.map((name) => DATASETS[name]());
  await installPeers(scope);
  const baseUrl = flags.baseUrl ?? (await serve(scope));
  const model = basename(ggufPath('360M'), '.gguf');
  const recorder = await startRecorder(scope, baseUrl, flags.replies);
  const common = { recorder, model, attempts: flags.attempts, temperature: TEMPERATURE, concurrency: SLOTS };
  console.log(`${model} on Ollama, at temperature ${TEMPERATURE}, with ${flags.attempts} attempts.`);

  for (const dataset of datasets) {
    const rows = flags.tune ? spread(dataset.rows.tune, flags.tune) : dataset.rows.report;
    for (const decoding of flags.decodings) {
      const terms = { ...common, dataset, constrained: decoding === 'constrained' };
      const results: Results = new Map();
      for (const name of flags.contenders) {
        console.error(`${dataset.name}, ${decoding}: ${name}`);
        results.set(name, await score(CONTENDERS[name], rows, terms));
      }
      const missed = shortfalls(results);
      if (missed?.length) process.exitCode = 1;
      const target = missed && (missed.length > 0 ? `Target missed: ${missed.join('; ')}.` : 'Target met.');
      const heading = `\n### ${dataset.name}, ${rows.length} rows, ${decoding}`;
      console.log([heading, table(results), target, feedbackGain(results)].filter(Boolean).join('\n\n'));
    }
  }
}

async function serve(scope: Scope): Promise<string> {
  const server = await SERVERS.ollama(await ensureGguf('360M'), { slots: SLOTS, window: 2048 });
  scope.defer(server.stop);
  return server.baseUrl;
}

const some = (flag: string, choices: string[]): Option =>
  new Option(`--${flag} <names...>`).choices(choices).default(choices, 'all');

void new Command('npx jiti bench/model.ts')
  .description('Exits 1 if a target is missed, and 2 if a run fails.')
  .addOption(some('datasets', Object.keys(DATASETS)))
  .addOption(some('contenders', Object.keys(CONTENDERS)))
  .addOption(some('decodings', DECODINGS))
  .option('--attempts <n>', 'replies that a contender may ask for, for each row', positive, 2)
  .option('--tune <rows>', 'use this many of the rows that are not reported on', positive)
  .option('--base-url <url>', `a running Ollama with ${SLOTS} slots (default: start one)`)
  .option('--replies <file>', 'where replies are kept and reused', join(cacheDir(), 'models', 'replies.jsonl'))
  .action(async (flags: Flags) => {
    // Every reply is on disk by now, and exiting ends the server.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
    try {
      await scoped(new AbortController(), (scope) => bench(scope, flags));
    } catch (error) {
      console.error(messageOf(error));
      process.exit(2);
    }
  })
  .parseAsync();
