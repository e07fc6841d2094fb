import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { Command, Option } from 'commander';
import { positive, whole } from '../cli/flags/parsers.js';
import { ensureTemporal } from '../src/engine/engine.js';
import { distPath } from '../src/engine/package-root.js';
import { describeOutcome } from './report.js';
import { type ChaosOptions, runChaos, SCENARIOS } from './run.js';
import { describeFault } from './trial.js';

async function main(): Promise<void> {
  const program = new Command('npm run chaos --')
    .description('Kills and freezes Amends in the middle of a job, then checks that it kept its promises.')
    .addOption(new Option('--scenario <name>').choices(Object.keys(SCENARIOS)).default('reviews'))
    .option('--seed <number>', 'settles the faults and the answers (default: a random one)', whole)
    .option('--kills <number>', 'how many times to kill a worker, Temporal or both', positive, 20)
    .option('--minutes <number>', 'stop the faults after this long, even with kills left', positive, 60)
    .addOption(new Option('--ledger <kind>').choices(['sqlite', 'postgres']).default('sqlite'))
    .option(
      '--workers <number>',
      'how many have the task and share its jobs (default: 2 on postgres, 1 on sqlite)',
      positive,
    )
    .parse();
  const { seed = randomInt(1e6), ...options } = program.opts<Omit<ChaosOptions, 'seed'> & { seed?: number }>();
  if (!existsSync(distPath('cli', 'main.js'))) program.error('There is no build to test. Run "npm run build" first.');
  process.env.AMENDS_TEMPORAL_PATH = await ensureTemporal({ log: console.error });

  const stopping = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stopping.abort(new Error('Stopped.')));
  console.log(
    `Chaos with --scenario ${options.scenario} --seed ${seed} --kills ${options.kills} --ledger ${options.ledger}`,
  );
  const startedAt = Date.now();
  const seconds = (): string => `${Math.round((Date.now() - startedAt) / 1000)} s`;
  const outcome = await runChaos({
    ...options,
    seed,
    signal: stopping.signal,
    onFault: (struck) => console.error(`${seconds().padStart(7)}  ${describeFault(struck)}`),
  });
  console.log(`Took       ${seconds()}\n${describeOutcome(outcome)}`);
  process.exitCode = outcome.violations.length > 0 ? 1 : 0;
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 2;
});
