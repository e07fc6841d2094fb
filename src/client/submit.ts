import { UsageError } from '../core/errors.js';
import { fileOf } from '../core/item.js';
import type { Settings } from '../core/settings.js';
import { clip, count, messageOf } from '../core/text.js';
import type { Input, InputOptions } from '../files/input.js';
import { reopened } from '../ledger/endings.js';
import { addFile, addItems, knownHashes, reorder, replaceInput } from '../ledger/intake.js';
import { findItem, transition } from '../ledger/items.js';
import { findJob, type Job, saveJob, setSample, unpauseJob } from '../ledger/jobs.js';
import type { Ledger } from '../ledger/ledger.js';
import { newKey } from '../ledger/migrate.js';
import { reviewTaskQueue } from '../protocol/ids.js';
import { isModelTask, type Task } from '../task/definition.js';
import { aName } from '../task/definition-check.js';
import type { LoadedTask } from '../task/load.js';
import { checkOptions } from '../task/options.js';
import { renderPrompt } from '../task/prompt.js';
import type { Backend } from './backend.js';
import { abandonPass, wakeOwed } from './owed.js';
import { type BrokenRow, chunksOf, type InputItem, type InputRef, openRows } from './rows.js';
import { checkReadyToCall, setupOf, taskChanged } from './setup.js';

export interface SubmitOptions extends Settings, Omit<InputOptions, 'expectedColumns'> {
  /** Default: the task's name. */
  job?: string;
  /** Works on a repeatable random sample of this many rows. A later submit without it does the rest. */
  sample?: number;
  /** Adopts a changed task for the items still to do, and asks again for rows whose content has changed. */
  acceptChanges?: boolean;
  /** Leaves broken rows out and lists them, rather than refusing the input. */
  skipBroken?: boolean;
  /** Refuses the job unless this process has the keys that its calls need. */
  checkKeys?: boolean;
}

export interface Submission {
  job: string;
  /** How many rows the input has, how many of them are new to the job, and how many have changed. */
  rows: number;
  added: number;
  changed: number;
  skipped: BrokenRow[];
}

interface Survey {
  /** In input order. */
  ids: Set<string>;
  changed: Set<string>;
  added: number;
  skipped: BrokenRow[];
}

/** Enters an input into a new job, or into one that has some of it already. Bad input changes nothing. */
export async function submit(
  backend: Backend,
  loaded: LoadedTask,
  inputRef: InputRef,
  options: SubmitOptions = {},
): Promise<Submission> {
  const { ledger } = backend;
  const { job: jobName, sample, acceptChanges, skipBroken, checkKeys, ...rest } = options;
  const { format, delimiter, encoding, sheet, headerRow, ...changes } = rest;
  if (sample !== undefined && !(Number.isInteger(sample) && sample > 0))
    throw new UsageError('"sample" must be a whole number above 0.');

  const name = checkOptions(aName, jobName ?? loaded.task.name, `The job name "${jobName}"`);
  const before = await findJob(ledger.read, { name });
  const setup = setupOf(loaded, before, changes);
  const newVersion = before !== undefined && before.taskVersion !== setup.taskVersion;
  if (before && newVersion && !acceptChanges) throw taskChanged(before, loaded);
  if (checkKeys) await checkReadyToCall(loaded.task, setup.settings);

  const reading = { task: loaded.task, idColumn: setup.settings.idColumn };
  const input = await openRows(inputRef, loaded.task, { format, delimiter, encoding, sheet, headerRow, ...reading });
  try {
    const survey = await surveyInput(ledger, before, input, { ...reading, skipBroken });
    if (survey.changed.size > 0 && !acceptChanges) throw rowsChanged(name, survey.changed);

    if (before && newVersion) await abandonPass(backend, before);
    const job = await ledger.write(async (db) => {
      const names = {
        key: newKey(),
        ledger: ledger.key,
        name,
        reviewQueue: reviewTaskQueue(ledger.key, setup.taskName),
      };
      const saved = await saveJob(db, { ...names, ...setup });
      // A worker may be watching already, and must not run past a pilot's sample before that is drawn.
      if (sample !== undefined) await setSample(db, saved.key, 0);
      return saved;
    });
    if (survey.added + survey.changed.size > 0)
      for await (const chunk of chunksOf(input, reading, () => {})) await store(ledger, job, chunk, survey.changed);
    await ledger.write(async (db) => {
      if (before && survey.added > 0) await reorder(db, job.key, survey.ids);
      await setSample(db, job.key, sample);
      await unpauseJob(db, job.key);
    });
    await wakeOwed(backend, { ...job, pause: null });
    return {
      job: name,
      rows: survey.ids.size,
      added: survey.added,
      changed: survey.changed.size,
      skipped: survey.skipped,
    };
  } finally {
    await input.close();
  }
}

/** Reads the whole input without writing, so that whatever is wrong with it comes out before any spend. */
async function surveyInput(
  ledger: Ledger,
  job: Job | undefined,
  input: Input,
  options: { task: Task; idColumn?: string; skipBroken?: boolean },
): Promise<Survey> {
  const survey: Survey = { ids: new Set(), changed: new Set(), added: 0, skipped: [] };
  const broken = (row: BrokenRow): void => {
    if (options.skipBroken) return void survey.skipped.push(row);
    throw new UsageError(`${describe(input, row)} Mend it, or pass --skip-broken to leave such rows out.`);
  };

  for await (const chunk of chunksOf(input, options, broken)) {
    if (survey.ids.size === 0) await tryPrompt(options.task, input, chunk);
    const known = job
      ? await knownHashes(
          ledger.read,
          job.key,
          chunk.map(({ id }) => id),
        )
      : new Map();
    for (const { id, hash, where } of chunk) {
      if (survey.ids.has(id))
        throw new UsageError(
          `${input.name}, ${where}: duplicate id "${id}". Each row needs an id of its own: mend it, or name another column with --id-column.`,
        );
      survey.ids.add(id);
      if (!known.has(id)) survey.added++;
      else if (known.get(id) !== hash) survey.changed.add(id);
    }
  }
  const [first] = survey.skipped;
  if (survey.ids.size > 0) return survey;
  throw new UsageError(
    first
      ? `Every row is broken. ${describe(input, first)}`
      : `There are no rows in ${input.name}. Check that it is the right file.`,
  );
}

/** A prompt function that fails on each of the first rows is wrong about the input, not unlucky with a row. */
async function tryPrompt(task: Task, input: Input, chunk: InputItem[]): Promise<void> {
  if (!isModelTask(task) || typeof task.prompt === 'string') return;
  let first: string | undefined;
  for (const { row, where } of chunk.slice(0, 20)) {
    try {
      await renderPrompt(task, row);
      return;
    } catch (error) {
      first ??= describe(input, { where, problem: messageOf(error) });
    }
  }
  throw new UsageError(`The task's prompt cannot be made from this input. ${first}`);
}

async function store(ledger: Ledger, job: Job, chunk: InputItem[], changed: Set<string>): Promise<void> {
  for (const { row, readFile } of chunk) {
    const file = fileOf(row);
    const data = file && (await readFile?.());
    if (file && data) await ledger.write((db) => addFile(db, job.key, file.sha256, data));
  }
  await ledger.write(async (db) => {
    await addItems(db, job.key, chunk);
    for (const latest of chunk.filter(({ id }) => changed.has(id))) {
      const item = await findItem(db, job.key, latest);
      if (!item) continue;
      await replaceInput(db, item, latest);
      const round = item.round + 1;
      await transition(db, item, `input/${latest.hash}`, {
        ...reopened(job, item),
        round,
        firstRound: round,
        hint: null,
        audit: null,
      });
    }
  });
}

function describe(input: Input, { where, problem }: BrokenRow): string {
  return `${input.name}, ${where}: ${problem.replace(/\.?$/, '.')}`;
}

function rowsChanged(job: string, ids: Set<string>): UsageError {
  return new UsageError(
    `The content of ${count(ids.size, 'row')} has changed since job "${job}" read it (id ${clip([...ids].slice(0, 10).join(', '), 300)}). Pass --accept-changes to ask again for those rows, or --job <new name> if this is another input.`,
  );
}
