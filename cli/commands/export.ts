import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Status } from '../../src/core/item.js';
import { count } from '../../src/core/text.js';
import type { Export, ExportOptions } from '../../src/jobs/export.js';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { repeated } from '../flags/parsers.js';
import { describeCertificates } from '../print/certificates.js';
import { nearby, print, suggest } from '../print/output.js';

export function addExport(program: Command): void {
  addCommand(
    program,
    'export <job>',
    'write a row for each input row, even while the job runs',
    'export receipts --out results.xlsx --with-input',
    'export receipts --out fixes.jsonl --corrected --since 2026-03-31',
    'export contracts --out clauses.xlsx --rows clauses',
    'export receipts --out results.csv --certified --proof proof.json',
  )
    .requiredOption('--out <file>', 'a .jsonl, .json, .csv, .tsv or .xlsx file')
    .option('--rows <list>', 'a row for each entry of this list in the answer, with its page')
    .option('--with-input', "add the input's columns")
    .option('--with-history', 'add every attempt, with its reply and feedback')
    .option('--status <status>', 'only rows with this status; repeat it for more', repeated)
    .option('--since <time>', 'only rows that changed then or later, such as 2026-03-31T18:00Z; a date alone is in UTC')
    .option('--corrected', 'only rows whose value a reviewer changed')
    .option('--certified', 'only rows that a certificate covers')
    .option('--proof <file>', 'write the proof of those rows, as JSON, for "amends verify"')
    .action(action(exportJob));
}

function exportJob(
  flags: Globals & Omit<ExportOptions, 'status'> & { out: string; status?: string[] },
  job: string,
): Promise<void> {
  return withClient(flags, async (client) => {
    const out = resolve(flags.out);
    const status = flags.status?.flatMap((each) => each.split(',')) as Status[] | undefined;
    const written = await client.exportFull(job, out, { ...flags, status });
    const { simulated } = await client.progress(job);
    const proof = flags.proof && resolve(flags.proof);
    const certificate = written.certificates.at(-1) ?? null;
    print(flags, { job, out, proof, simulated, certificate, ...written }, () => [
      `Wrote ${count(written.rows, 'row')} to ${nearby(out)}${simulated ? ', from the simulated model' : ''}.`,
      ...describeCoverage(written, flags),
      flags.certified && written.rows === 0 && `No chosen row is certified. See: ${suggest(flags, 'status', job)}`,
      proof && `Wrote the proof to ${nearby(proof)}. Its fingerprint is ${written.fingerprint}.`,
      proof && `Anyone can check it with: ${suggest({ dataDir: '.amends' }, 'verify', nearby(out), nearby(proof))}`,
    ]);
  });
}

function describeCoverage(
  { certificates, uncertified, partial }: Export,
  flags: { rows?: string },
): (string | false)[] {
  const hasAny = certificates.length > 0;
  return [
    ...describeCertificates(certificates),
    hasAny &&
      flags.rows !== undefined &&
      "A certificate counts items, and not this file's rows, which are their entries.",
    hasAny && uncertified > 0 && `That says nothing about the file's other ${count(uncertified, 'result')}.`,
    partial.length > 0 &&
      `The file has only some rows of certificate ${partial.join(', ')}, whose bound need not hold for a part.`,
  ];
}
