// Amends beside its peers on a real model. docs/local-model.md has the method.
// Usage: npm run bench -- model, or with flags: npx jiti bench/model.ts --help
import { Command, Option } from 'commander';
import { positive } from '../cli/flags/parsers.js';
import { installPeers } from './harness/peers.js';
import type { Scope } from './harness/scope.js';
import { CONTENDERS } from './model/contenders.js';
import { DATASETS, spread } from './model/datasets.js';
import type { Recorder } from './model/recorder.js';
import { feedbackGain, type Results, shortfalls, table } from './model/report.js';
import { score } from './model/score.js';
import { nameOf, runOnModel, TEMPERATURE } from './model/setup.js';

const DECODINGS = ['constrained', 'unconstrained'];

interface Flags {
  datasets: (keyof typeof DATASETS)[];
  contenders: (keyof typeof CONTENDERS)[];
  decodings: string[];
  attempts: number;
  rows?: number;
  tune?: boolean;
}

async function bench(recorder: Recorder, flags: Flags, scope: Scope): Promise<void> {
  const datasets = flags.datasets.map((name) => DATASETS[name]());
  await installPeers(scope);
  const common = { recorder, model: nameOf('360M'), attempts: flags.attempts, temperature: TEMPERATURE };
  console.log(`${common.model} on Ollama, at temperature ${TEMPERATURE}, with --attempts ${flags.attempts}.`);

  for (const dataset of datasets) {
    const all = dataset.rows[flags.tune ? 'tune' : 'report'];
    const rows = spread(all, flags.rows ?? all.length);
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

const some = (flag: string, choices: string[]): Option =>
  new Option(`--${flag} <names...>`).choices(choices).default(choices, 'all');

runOnModel(
  new Command('npx jiti bench/model.ts')
    .description('Exits 1 if a target is missed, and 2 if a run fails.')
    .addOption(some('datasets', Object.keys(DATASETS)))
    .addOption(some('contenders', Object.keys(CONTENDERS)))
    .addOption(some('decodings', DECODINGS))
    .option('--attempts <n>', 'replies that a contender may ask for, for each row', positive, 2)
    .option('--rows <n>', 'use only this many rows, evenly spread', positive)
    .option('--tune', 'use the rows that are not reported on'),
  bench,
);
