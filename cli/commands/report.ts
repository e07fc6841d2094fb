import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { UsageError } from '../../src/core/errors.js';
import type { Report, ReportOptions } from '../../src/jobs/report/report.js';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { colors, nearby, print, table } from '../print/output.js';
import { type Section, sectionsOf } from '../print/report/sections.js';
import { describeJob } from '../print/summary.js';

interface ReportFlags extends Globals, ReportOptions {
  out?: string;
  html?: string;
}

export function addReport(program: Command): void {
  addCommand(
    program,
    'report <job>',
    'show pass rates, the rules that fail most, what retries cost and gained, and latency',
    'report receipts',
    'report receipts --gold answer --out report.html',
  )
    .option('--gold <column>', "add accuracy by field, against the input's column of right answers")
    .option('--out <file>', 'also write it as one .html file with charts, or as .json')
    .addOption(new Option('--html <file>', 'the same as --out, for a page of any name').conflicts('out'))
    .action(action(report));
}

async function report(flags: ReportFlags, job: string): Promise<void> {
  if (flags.out && !/\.(html?|json)$/i.test(flags.out))
    throw new UsageError(`Cannot write a report as ${flags.out}. End the name in .html or .json.`);
  const found = await withClient(flags, (client) => client.report(job, { gold: flags.gold }));
  const file = flags.out ?? flags.html;
  const out = file && resolve(file);
  if (out) await write(out, found, /\.json$/i.test(flags.out ?? ''));
  print(flags, { ...found, out }, () => [
    ...describeJob(found),
    ...sectionsOf(found).flatMap(describeSection),
    out && `\nWrote ${nearby(out)}.`,
  ]);
}

async function write(path: string, found: Report, asJson: boolean): Promise<void> {
  const text = asJson
    ? `${JSON.stringify(found, null, 2)}\n`
    : await (await import('../print/report/page.js')).reportPage(found);
  await (await import('../../src/files/atomic.js')).writeAtomically(path, [text]);
}

function describeSection({ title, table: figures, notes }: Section): string[] {
  const lines = figures ? table([figures.head, ...figures.rows.map(({ cells }) => cells)], '  ') : [];
  return ['', colors.bold(title), ...lines, ...notes.map((note) => `  ${note}`)];
}
