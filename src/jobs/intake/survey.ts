import { UsageError } from '../../core/errors.js';
import { fileOf, withoutHidden } from '../../core/item.js';
import { clip, count, messageOf } from '../../core/text.js';
import type { Input, InputOptions } from '../../documents/input.js';
import { knownHashes } from '../../ledger/items/intake.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { operationState } from '../../ledger/jobs/operations.js';
import type { Ledger } from '../../ledger/ledger.js';
import { isModelTask, type Task } from '../../task/definition.js';
import { groundedValidators } from '../../task/grounding.js';
import { checkHidden, missingColumnCheck } from '../../task/hidden-columns.js';
import { checkPrompt } from '../../task/prompt.js';
import { checkValuesAreJson } from '../../task/value-check.js';
import { unaffectedRows } from './changes.js';
import { type BrokenRow, chunksOf, hashOf, type InputItem } from './rows.js';
import { readOtherwise } from './same-source.js';

/** How to read an input, and what to let through. */
export interface IntakeOptions extends InputOptions {
  task: Task;
  idColumn?: string;
  /** The types of file that none of the job's models takes. A row with such a file is broken. */
  refusedTypes?: readonly string[];
  skipBroken?: boolean;
  acceptChanges?: boolean;
}

export interface Survey {
  /** In input order. */
  ids: Set<string>;
  changed: Set<string>;
  /** Rows that differ only in columns which the task does not use. */
  updated: Set<string>;
  /** Rows that the job has as they are. */
  unchanged: Set<string>;
  added: number;
  /** How many of the unchanged rows read otherwise now, from a file that cannot be proved to be the same. */
  keptText: number;
  skipped: BrokenRow[];
}

/** Reads the whole input without writing, so that whatever is wrong with it comes out before any spend. */
export async function surveyInput(
  ledger: Ledger,
  job: Job | undefined,
  input: Input,
  options: IntakeOptions,
  onChunk?: (chunk: InputItem[]) => Promise<void>,
): Promise<Survey> {
  const survey: Survey = {
    ids: new Set(),
    changed: new Set(),
    updated: new Set(),
    unchanged: new Set(),
    added: 0,
    keptText: 0,
    skipped: [],
  };
  const hiddenColumns = missingColumnCheck(options.task);
  const broken = (row: BrokenRow): void => {
    if (options.skipBroken) return void survey.skipped.push(row);
    throw new UsageError(`${describe(input, row)} Mend it, or pass the "skipBroken" option to leave such rows out.`);
  };

  for await (const chunk of chunksOf(input, options, broken)) {
    if (survey.ids.size === 0) {
      await checkValuesAreJson(options.task);
      await tryPrompt(options.task, input, chunk);
      const visible = chunk.map(({ row }) => withoutHidden(row, options.task.review?.hide));
      for (const validator of groundedValidators(options.task)) validator.checkRows(visible);
    }
    const known = job
      ? await knownHashes(
          ledger.read,
          job.key,
          chunk.map(({ id }) => id),
        )
      : new Map();
    const differing = new Set(chunk.filter(({ id, row }) => known.has(id) && known.get(id) !== hashOf(row)));
    const kept = job && (await readOtherwise(ledger.read, job, [...differing]));
    for (const item of differing) {
      const verdict = kept?.get(item.id);
      if (!verdict || (verdict === 'likely' && options.acceptChanges)) continue;
      differing.delete(item);
      if (verdict === 'likely') survey.keptText++;
    }
    const unaffected = job && (await unaffectedRows(ledger, job, options.task, [...differing]));
    for (const item of chunk) {
      const { where } = item;
      await checkHidden(options.task, item.row, options.idColumn);
      hiddenColumns.add(item.row);
      if (survey.ids.has(item.id))
        throw new UsageError(
          `${input.name}, ${where}: duplicate id ${JSON.stringify(item.id)}. Each row needs an id of its own: mend it, or name another column with the "idColumn" option.`,
        );
      // An id that was cut from a file's text would keep all that text in memory, where a copy does not.
      const id: string = JSON.parse(JSON.stringify(item.id));
      survey.ids.add(id);
      if (!known.has(id)) survey.added++;
      else if (!differing.has(item)) survey.unchanged.add(id);
      else (unaffected?.has(id) ? survey.updated : survey.changed).add(id);
    }
    await onChunk?.(chunk);
  }
  hiddenColumns.finish();
  if (job && survey.changed.size > 0 && !options.acceptChanges)
    throw await rowsChanged(ledger, job.name, survey.changed);
  const [first] = survey.skipped;
  if (survey.ids.size > 0 || (input.mayBeEmpty && !first)) return survey;
  throw new UsageError(
    first
      ? `Every row is broken. ${describe(input, first)}`
      : `There are no rows in ${input.name}. Check that it is the right file.`,
  );
}

/** A prompt function that fails on each of the first rows is wrong about the input, not unlucky with a row. */
async function tryPrompt(task: Task, input: Input, chunk: InputItem[]): Promise<void> {
  if (!isModelTask(task)) return;
  // Any prompt will do for a document, which goes along with it.
  const rows = chunk.toSorted((a, b) => Number(!!fileOf(a.row)) - Number(!!fileOf(b.row)));
  let first: string | undefined;
  for (const { row, where } of rows.slice(0, 20)) {
    try {
      await checkPrompt(task, row);
      return;
    } catch (error) {
      first ??= describe(input, { where, problem: messageOf(error) });
    }
  }
  throw new UsageError(`The task's prompt cannot be made from this input. ${first}`);
}

function describe(input: Input, { where, problem }: BrokenRow): string {
  return `${input.name}, ${where}: ${problem.replace(/\.?$/, '.')}`;
}

async function rowsChanged(ledger: Ledger, job: string, ids: Set<string>): Promise<UsageError> {
  const isHalfLoaded = (await operationState(ledger.read, job)).operation?.kind === 'load';
  const resume = isHalfLoaded ? '' : ` To go on with the rows as the job stored them, run "amends resume ${job}".`;
  return new UsageError(
    `The content of ${count(ids.size, 'row')} has changed since job "${job}" read it (id ${clip([...ids].slice(0, 10).join(', '), 300)}). Pass the "acceptChanges" option to ask again for those rows, or name a new job with the "job" option if this is another input.${resume}`,
  );
}
