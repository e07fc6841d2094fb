import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Submission, SubmitOptions } from '../../src/client/submit.js';
import { UsageError } from '../../src/core/errors.js';
import { count } from '../../src/core/text.js';
import { INPUT_FORMATS } from '../../src/files/record.js';
import { action, addCommand, positive, whole } from '../command.js';
import { note } from '../output.js';
import { addPageFlags } from '../page.js';
import { addLimitFlags, addModelFlags, limitsOf, modelOf, type SettingFlags } from '../settings.js';
import { addOutFlag, type WorkFlags, workOn } from '../work.js';

type InputFlags = 'idColumn' | 'skipBroken' | 'format' | 'delimiter' | 'encoding' | 'sheet' | 'headerRow';
type RunFlags = WorkFlags & SettingFlags & Pick<SubmitOptions, 'job' | 'sample' | 'acceptChanges' | InputFlags>;

const MAX_SKIPPED_SHOWN = 20;

export function addRun(program: Command): void {
  const command = addCommand(
    program,
    'run <task> <input>',
    'start a job, or resume it; the input is a file, a folder, or - for standard input',
    'run task.ts receipts.csv --sample 50',
    'run task.ts receipts.csv --model openai/gpt-5-mini --budget 20 --out results.xlsx',
  ).option('--job <name>', "the job's name (default: the task's)");
  addLimitFlags(addModelFlags(addOutFlag(command)))
    .option('--sample <rows>', 'a pilot: do a repeatable random sample, and forecast the rest', positive)
    .option('--accept-changes', 'go on with a changed task, and ask again for changed rows')
    .option('--id-column <name>', "the column of the rows' ids (default: id, or else the row number)")
    .option('--skip-broken', 'leave broken rows out, and list them')
    .addOption(new Option('--format <format>', 'how to read the input (default: worked out)').choices(INPUT_FORMATS))
    .option('--delimiter <character>', 'between the cells of a CSV file, or "tab"')
    .option('--encoding <name>', 'of a text file, such as windows-1251')
    .option('--sheet <name>', 'of a workbook')
    .option('--header-row <number>', 'the row with the column names; 0 for none', whole)
    .option('--wait', 'serve the review page, and stay until every review is decided');
  addPageFlags(command).action(action(run));
}

async function run(flags: RunFlags, taskPath: string, input: string): Promise<number> {
  if (flags.out && resolve(flags.out) === resolve(input))
    throw new UsageError('--out would overwrite the input. Name another file.');
  const { job, sample, acceptChanges, idColumn, skipBroken, format, delimiter, encoding, sheet, headerRow } = flags;
  const reading = { idColumn, skipBroken, format, delimiter, encoding, sheet, headerRow };
  const options: SubmitOptions = { job, sample, acceptChanges, ...reading, ...modelOf(flags), ...limitsOf(flags) };

  return workOn(
    flags,
    async (worker) => {
      const submission = await worker.submit(taskPath, input, options);
      const { models, counts } = await worker.client.status(submission.job);
      note(describeSubmission(submission, counts.pending, models));
      const { added, changed, skipped } = submission;
      return { job: submission.job, facts: { added, changed, skipped } };
    },
    { create: true },
  );
}

function describeSubmission(
  { job, rows, added, changed, skipped }: Submission,
  pending: number,
  models: string[],
): string {
  const parts = [
    count(rows, 'row'),
    added > 0 && added < rows && `${added} new`,
    changed > 0 && `${changed} changed`,
    added < rows && (pending > 0 ? `${pending} still to do` : 'nothing left to ask'),
    pending > 0 && models.length > 0 && `asking ${models.join(', then ')}`,
  ];
  const lines = [`Job "${job}": ${parts.filter(Boolean).join(', ')}`];
  if (skipped.length > 0) lines.push(`Skipped ${count(skipped.length, 'broken row')}:`);
  for (const { where, problem } of skipped.slice(0, MAX_SKIPPED_SHOWN)) lines.push(`  ${where}: ${problem}`);
  if (skipped.length > MAX_SKIPPED_SHOWN) lines.push('  … --json lists them all.');
  return lines.join('\n');
}
