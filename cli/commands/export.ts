import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { ExportOptions } from '../../src/client/client.js';
import type { Status } from '../../src/core/item.js';
import { count } from '../../src/core/text.js';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { repeated } from '../flags/parsers.js';
import { nearby, print } from '../print/output.js';
import { describeCertificate } from '../print/summary.js';

export function addExport(program: Command): void {
  addCommand(
    program,
    'export <job>',
    'write a row for each input row, at any time',
    'export receipts --out results.xlsx --with-input',
    'export receipts --out fixes.jsonl --corrected --since 2026-03-31',
    'export contracts --out clauses.xlsx --rows clauses',
  )
    .requiredOption('--out <file>', 'a .jsonl, .json, .csv, .tsv or .xlsx file')
    .option('--rows <list>', 'a row for each entry of this list in the answer, with its page')
    .option('--with-input', "add the input's columns")
    .option('--with-history', 'add every attempt, with its reply and feedback')
    .option('--status <status>', 'only rows with this status; repeat it for more', repeated)
    .option('--since <time>', 'only rows that changed then or later, such as 2026-03-31T18:00Z; a date alone is in UTC')
    .option('--corrected', 'only rows whose value a reviewer changed')
    .action(action(exportJob));
}

function exportJob(
  flags: Globals & Omit<ExportOptions, 'status'> & { out: string; status?: string[] },
  job: string,
): Promise<void> {
  return withClient(flags, async (client) => {
    const out = resolve(flags.out);
    const status = flags.status?.flatMap((each) => each.split(',')) as Status[] | undefined;
    const rows = await client.export(job, out, { ...flags, status });
    const { simulated, certificate } = await client.status(job);
    print(flags, { job, out, rows, simulated, certificate }, () => [
      `Wrote ${count(rows, 'row')} to ${nearby(out)}${simulated ? ', from the simulated model' : ''}.`,
      certificate && describeCertificate(certificate),
    ]);
  });
}
