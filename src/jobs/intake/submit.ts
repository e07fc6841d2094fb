import { createHash } from 'node:crypto';
import { type VoidingOptions, warnOfVoiding } from '../../core/certify/voiding.js';
import { UsageError } from '../../core/errors.js';
import type { Settings } from '../../core/settings.js';
import type { Input, InputOptions } from '../../documents/input.js';
import { languageFiles } from '../../documents/ocr/languages.js';
import { addFile, addItems, inputRevisionOf, raiseInputRevision, replaceInput } from '../../ledger/items/intake.js';
import { requireItem } from '../../ledger/items/items.js';
import { moveItems, movesFor } from '../../ledger/items/order.js';
import { freezeSet, latestSet } from '../../ledger/jobs/examples.js';
import {
  findJob,
  type Job,
  type JobSetup,
  rankOfSample,
  saveJob,
  setSample,
  unpauseJob,
} from '../../ledger/jobs/jobs.js';
import type { Ledger } from '../../ledger/ledger.js';
import { newKey } from '../../ledger/migrate.js';
import { dropOpinions } from '../../ledger/reviews/opinions.js';
import type { Operation } from '../../ledger/tables.js';
import { reviewTaskQueue } from '../../protocol/ids.js';
import { aName } from '../../task/definition-check.js';
import { hasExamples, sourceKeyOf } from '../../task/examples/example.js';
import type { LoadedTask } from '../../task/load.js';
import { checkOptions } from '../../task/options.js';
import { applySettings, refusedTypesOf } from '../../task/settings.js';
import type { Backend } from '../backend.js';
import { readChangedExamples } from '../examples/read.js';
import type { JobLock } from '../lock.js';
import { describeUnfinished, operate, refuseForSession } from '../operations.js';
import { wakeWorkflows } from '../outbox.js';
import { startOver } from '../outdated/restart.js';
import { abandonPass } from '../passes.js';
import { checkReadyToCall, setupOf, withoutRunBudget } from '../setup.js';
import { checkUnchanged } from '../task-changed.js';
import { askedByOtherVersion, voidedByAccepting } from './changes.js';
import { type BrokenRow, chunksOf, hashOf, type InputRef, openRows } from './rows.js';
import { type IntakeOptions, type Survey, surveyInput } from './survey.js';

export interface SubmitOptions extends Settings, VoidingOptions, Omit<InputOptions, 'expectedColumns'> {
  /** Default: the task's name. */
  job?: string;
  /** Works on a repeatable random sample of this many rows. A later submit without it does the rest. */
  sample?: number;
  /**
   * Adopts a changed task for the items still to do, and asks again for rows whose content has changed.
   * With `sample`, it also asks again for the sample's rows that another version asked about.
   */
  acceptChanges?: boolean;
  /** Leaves broken rows out and lists them, rather than refusing the input. */
  skipBroken?: boolean;
  /** Refuses the job unless this process has the keys that its calls need. */
  checkKeys?: boolean;
  /** @internal A job of single items stays one: it follows its task, and is certified by the clock. */
  keepsKind?: boolean;
  /** @internal Called once the input has been accepted, if it has rows that are new to the job. */
  onNewRows?(): void;
}

export interface Submission {
  job: string;
  /** How many rows the input has, how many of them are new to the job, and how many have changed. */
  rows: number;
  added: number;
  changed: number;
  /** How many rows keep the text that an earlier release read, though their files cannot be proved to be the same. */
  keptText?: number;
  /** How many rows of a pilot start over, because the task has changed. */
  restarted: number;
  /** How many keep the answers that an earlier version got, as `acceptChanges` was not given. */
  outdated: number;
  /** How many examples there are to choose from, if the task has `examples`. */
  examples?: number;
  /** For `results` and `export`, to make sure that they still answer these rows. A dry run has none. */
  inputRevision?: number;
  skipped: BrokenRow[];
}

type Load = Extract<Operation, { kind: 'load' }>;

/** Enters an input into a new job, or into one that has some of it already. Bad input changes nothing. */
export async function submit(
  backend: Backend,
  loaded: LoadedTask,
  inputRef: InputRef,
  options: SubmitOptions = {},
): Promise<Submission> {
  const { ledger } = backend;
  const { sample, checkKeys, keepsKind, acceptChanges } = options;
  const { task } = loaded;
  return operate(backend, jobNameOf(loaded, options), 'load', async (lock) => {
    const { name, before, setup, reading } = await planSubmission(ledger, loaded, options);
    if (checkKeys) await checkReadyToCall(task, setup.settings);

    const input = await openRows(inputRef, task, reading);
    try {
      const survey = await surveyInput(ledger, before, input, reading);
      if (lock.unfinished?.kind === 'load' && !acceptChanges) checkSameRows(name, lock.unfinished, survey);
      const isResume = before?.sampleRank === null && !sample && !acceptChanges && survey.added === 0;
      const examples =
        hasExamples(task) && !isResume && (await readChangedExamples(ledger.read, task, { ...before, ...setup }));
      if (before && acceptChanges)
        await warnOfVoiding(options, () =>
          voidedByAccepting(ledger.read, { ...before, ...setup }, [...survey.changed], {
            sample,
            examples: !!examples,
          }),
        );
      if (before && before.taskVersion !== setup.taskVersion) await abandonPass(backend, before);

      const load: Load = { kind: 'load', input: input.name, rows: survey.ids.size, ids: hashOfIds(survey.ids) };
      const names = {
        key: newKey(),
        ledger: ledger.key,
        name,
        reviewQueue: reviewTaskQueue(ledger.key, setup.taskName),
      };
      const job = await lock.write(async (db) => {
        const saved = await saveJob(db, { ...names, ...setup, followsTask: keepsKind && before?.followsTask });
        // A pilot marks its finished items too, so that it can tell which had other examples.
        if (examples) await freezeSet(db, saved, examples, sample ? 'all' : 'pending');
        // A worker may be watching already, and must not run past a pilot's sample before that is drawn.
        if (sample !== undefined) await setSample(db, saved.key, -1);
        return saved;
      }, load);
      if (survey.added > 0) options.onNewRows?.();
      if (survey.unchanged.size < survey.ids.size) await storeAll(lock, job, input, reading, survey);
      const rank = sample === undefined ? null : await rankOfSample(ledger.read, job.key, sample);
      const outdated = before && sample ? await askedByOtherVersion(ledger.read, job, rank) : [];
      const restarting = acceptChanges ? outdated : [];
      const moves = before ? await movesFor(ledger.read, job.key, [...survey.ids]) : [];
      await lock.write(async (db) => {
        await moveItems(db, job.key, moves);
        for (const { item, hint } of restarting) await startOver(db, item, 'restart', { hint });
        await setSample(db, job.key, rank);
        // A pause that came during the load is newer than this command, and stands.
        if (job.pause) await unpauseJob(db, job.key);
      }, null);
      await wakeWorkflows(backend, job);
      return {
        ...submissionOf(name, survey),
        restarted: restarting.length,
        outdated: outdated.length - restarting.length,
        ...(hasExamples(task) && { examples: (await latestSet(ledger.read, job.key, sourceKeyOf(task)))?.size }),
        inputRevision: await inputRevisionOf(ledger.read, job.key),
      };
    } finally {
      await input.close();
    }
  });
}

/** The job that a submission is for, as it is and as it would be. It checks the options, and writes nothing. */
export async function planSubmission(
  ledger: Ledger,
  loaded: LoadedTask,
  options: SubmitOptions,
): Promise<{ name: string; before: Job | undefined; setup: JobSetup; reading: IntakeOptions }> {
  const {
    job: _job,
    sample,
    acceptChanges,
    skipBroken,
    checkKeys: _checkKeys,
    keepsKind: _keepsKind,
    onNewRows: _onNewRows,
    beforeVoiding: _beforeVoiding,
    ...rest
  } = options;
  const { format, delimiter, encoding, sheet, headerRow, ...changes } = rest;
  if (sample !== undefined && !(Number.isInteger(sample) && sample > 0))
    throw new UsageError('"sample" must be a whole number above 0.');

  if (loaded.task.ocr) languageFiles(loaded.task.ocr.languages);

  const name = jobNameOf(loaded, options);
  const before = await findJob(ledger.read, { name });
  const setup = setupOf(loaded, before && withoutRunBudget(before), changes);
  for (const each of [before, { ...setup, name: setup.taskName }]) refuseForSession(each, 'take rows');
  if (before && !acceptChanges) checkUnchanged(before, setup, loaded);
  const layout = { format, delimiter, encoding, sheet, headerRow, idColumn: setup.settings.idColumn };
  const refusedTypes = refusedTypesOf(applySettings(loaded.task, setup.settings));
  return { name, before, setup, reading: { ...layout, task: loaded.task, refusedTypes, skipBroken, acceptChanges } };
}

export function submissionOf(job: string, { ids, added, changed, skipped, keptText }: Survey): Submission {
  return {
    job,
    rows: ids.size,
    added,
    changed: changed.size,
    restarted: 0,
    outdated: 0,
    skipped,
    ...(keptText > 0 && { keptText }),
  };
}

function jobNameOf({ task }: LoadedTask, { job }: SubmitOptions): string {
  return checkOptions(aName, job ?? task.name, `The job name "${job}"`);
}

/** A load that was cut short is finished by an input that begins with the same ids. */
function checkSameRows(jobName: string, unfinished: Load, survey: Survey): void {
  if (hashOfIds([...survey.ids].slice(0, unfinished.rows)) === unfinished.ids) return;
  throw new UsageError(
    `${describeUnfinished(jobName, unfinished)}\nThis input has other rows. To go on with it all the same, pass the "acceptChanges" option.`,
  );
}

function hashOfIds(ids: Iterable<string>): string {
  const hash = createHash('sha256');
  for (const id of ids) hash.update(JSON.stringify(id));
  return hash.digest('hex');
}

/** Reads the input a second time, into the ledger. It must still be what the survey saw. */
async function storeAll(lock: JobLock, job: Job, input: Input, reading: IntakeOptions, survey: Survey): Promise<void> {
  const expected = survey.ids.values();
  const changedMeanwhile = (): UsageError =>
    new UsageError(
      `${input.name} changed while job "${job.name}" was loading it. Run again with the "acceptChanges" option.`,
    );

  for await (const chunk of chunksOf(input, reading, () => {})) {
    if (chunk.some(({ id }) => id !== expected.next().value)) throw changedMeanwhile();
    const toStore = chunk.filter(({ id }) => !survey.unchanged.has(id));
    if (toStore.length === 0) continue;
    for (const { readFiles } of toStore)
      for (const [sha256, data] of (await readFiles?.()) ?? [])
        await lock.write((db) => addFile(db, job.key, sha256, data));
    const hashed = toStore.map((item) => ({ hash: hashOf(item.row), ...item }));
    await lock.write(async (db) => {
      const known = await addItems(db, job.key, hashed);
      for (const incoming of hashed) {
        const storedHash = known.get(incoming.id) ?? incoming.hash;
        if (storedHash === incoming.hash) continue;
        if (!survey.changed.has(incoming.id) && !survey.updated.has(incoming.id)) throw changedMeanwhile();
        const item = await requireItem(db, job, incoming.id);
        await replaceInput(db, item, incoming);
        if (!survey.changed.has(incoming.id)) continue;
        await raiseInputRevision(db, job.key);
        await dropOpinions(db, item);
        await startOver(db, item, `input/${incoming.hash}`);
      }
    });
  }
  if (!expected.next().done) throw changedMeanwhile();
}
