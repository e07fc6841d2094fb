import { UsageError } from '../core/errors.js';
import { fileOf } from '../core/item.js';
import type { Settings } from '../core/settings.js';
import type { InputOptions } from '../files/input.js';
import { reopened } from '../ledger/endings.js';
import { addFile, addItems, reorder, replaceInput } from '../ledger/intake.js';
import { findItem, transition } from '../ledger/items.js';
import { findJob, type Job, type JobSetup, saveJob, setSample, unpauseJob } from '../ledger/jobs.js';
import type { Ledger } from '../ledger/ledger.js';
import { newKey } from '../ledger/migrate.js';
import { reviewTaskQueue } from '../protocol/ids.js';
import { aName } from '../task/definition-check.js';
import type { LoadedTask } from '../task/load.js';
import { checkOptions } from '../task/options.js';
import type { Backend } from './backend.js';
import { abandonPass, wakeOwed } from './owed.js';
import { type BrokenRow, chunksOf, type InputItem, type InputRef, openRows } from './rows.js';
import { refuseForSession } from './session.js';
import { checkReadyToCall, setupOf, taskChanged } from './setup.js';
import { type Reading, type Survey, surveyInput } from './survey.js';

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

/** Enters an input into a new job, or into one that has some of it already. Bad input changes nothing. */
export async function submit(
  backend: Backend,
  loaded: LoadedTask,
  inputRef: InputRef,
  options: SubmitOptions = {},
): Promise<Submission> {
  const { ledger } = backend;
  const { sample, checkKeys } = options;
  const { name, before, setup, reading } = await planSubmission(ledger, loaded, options);
  if (checkKeys) await checkReadyToCall(loaded.task, setup.settings);

  const input = await openRows(inputRef, loaded.task, reading);
  try {
    const survey = await surveyInput(ledger, before, input, reading);
    if (before && before.taskVersion !== setup.taskVersion) await abandonPass(backend, before);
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
      if (before) await reorder(db, job.key, survey.ids);
      await setSample(db, job.key, sample);
      await unpauseJob(db, job.key);
    });
    await wakeOwed(backend, job);
    return submissionOf(name, survey);
  } finally {
    await input.close();
  }
}

/** The job that a submission is for, as it is and as it would be. It checks the options, and writes nothing. */
export async function planSubmission(
  ledger: Ledger,
  loaded: LoadedTask,
  options: SubmitOptions,
): Promise<{ name: string; before: Job | undefined; setup: JobSetup; reading: Reading }> {
  const { job: jobName, sample, acceptChanges, skipBroken, checkKeys: _notASetting, ...rest } = options;
  const { format, delimiter, encoding, sheet, headerRow, ...changes } = rest;
  if (sample !== undefined && !(Number.isInteger(sample) && sample > 0))
    throw new UsageError('"sample" must be a whole number above 0.');

  const name = checkOptions(aName, jobName ?? loaded.task.name, `The job name "${jobName}"`);
  const before = await findJob(ledger.read, { name });
  const setup = setupOf(loaded, before, changes);
  for (const each of [before, { ...setup, name: setup.taskName }]) refuseForSession(each, 'take rows');
  if (before && before.taskVersion !== setup.taskVersion && !acceptChanges) throw taskChanged(before, loaded);
  const layout = { format, delimiter, encoding, sheet, headerRow, idColumn: setup.settings.idColumn };
  return { name, before, setup, reading: { ...layout, task: loaded.task, skipBroken, acceptChanges } };
}

export function submissionOf(job: string, { ids, added, changed, skipped }: Survey): Submission {
  return { job, rows: ids.size, added, changed: changed.size, skipped };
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
