import { resolve } from 'node:path';
import type { Command } from 'commander';
import { count } from '../../src/core/text.js';
import type { ResultOptions } from '../../src/jobs/report/results.js';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { nearby, print } from '../print/output.js';

export function addExport(program: Command): void {
  addCommand(
    program,
    'export <job>',
    'write a row for each input row, at any time',
    'export receipts --out results.xlsx --with-input',
  )
    .requiredOption('--out <file>', 'a .jsonl, .json, .csv, .tsv or .xlsx file')
    .option('--with-input', "add the input's columns")
    .option('--with-history', 'add every attempt, with its reply and feedback')
    .action(action(exportJob));
}

function exportJob(flags: Globals & ResultOptions & { out: string }, job: string): Promise<void> {
  return withClient(flags, async (client) => {
    const out = resolve(flags.out);
    const rows = await client.export(job, out, flags);
    const { simulated } = await client.progress(job);
    print(
      flags,
      { job, out, rows, simulated },
      () => `Wrote ${count(rows, 'row')} to ${nearby(out)}${simulated ? ', from the simulated model' : ''}.`,
    );
  });
}
