import type { Command } from 'commander';
import { UsageError } from '../../src/core/errors.js';
import { action, addCommand, type Globals, withWorker } from '../command.js';
import { interruption, untilAborted } from '../interrupt.js';
import { note, print } from '../output.js';

export function addWorker(program: Command): void {
  addCommand(
    program,
    'worker <task...>',
    'work on every job of these tasks until stopped',
    'worker receipts.ts invoices.ts',
  )
    .option(
      '--single-machine',
      'allow a SQLite ledger with a Temporal cluster, as all workers share this data directory',
    )
    .action(action(work));
}

async function work(flags: Globals & { singleMachine?: boolean }, tasks: string[]): Promise<void> {
  const { usesCluster } = await import('../../src/engine/engine.js');
  if (usesCluster() && !process.env.AMENDS_LEDGER_URL && !flags.singleMachine)
    throw new UsageError(
      'With a Temporal cluster, each worker would write a private SQLite ledger that no other can see. Set AMENDS_LEDGER_URL to a PostgreSQL database, or pass --single-machine if all of them share this data directory.',
    );
  const signal = interruption();
  await withWorker(flags, { serve: 'tasks', create: true, tasks }, async () => {
    note(`Working on the jobs of ${tasks.join(', ')}. Ctrl-C stops.`);
    await untilAborted(signal);
  });
  print(flags, { stopped: true }, () => 'Stopped.');
}
