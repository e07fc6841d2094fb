import { type Selectable, sql } from 'kysely';
import { usdOf } from '../../core/cost.js';
import { UnknownJob } from '../../core/errors.js';
import type { KeptSettings, Spec } from '../../core/settings.js';
import { prepared } from '../database/prepared.js';
import { decode, decodeShared, encode } from '../encoding.js';
import type { Db, Pause, Phase, Tables } from '../tables.js';
import { withdrawExamples } from './examples.js';

/** What a job runs, and how. */
export interface JobSetup {
  taskName: string;
  taskVersion: string;
  /** Null for a task that came as an object. */
  taskPath: string | null;
  settings: KeptSettings;
  /** All readers of the job share this object, so users are given copies of its parts. */
  spec: Spec;
}

export interface Job extends JobSetup {
  /** Random, so that a purged job's name can be used again. */
  key: string;
  /** The key of the ledger that it was made in. */
  ledger: string;
  name: string;
  /** The task queue on which its items wait for review. */
  reviewQueue: string;
  /** It holds only items that were started alone, and so takes its task as that is deployed. Any other keeps its version. */
  followsTask: boolean;
  phase: Phase;
  pause: Pause | null;
  sampleRank: number | null;
  spentUsd: number;
  lostUsd: number;
  minReservationUsd: number;
  unpriced: boolean;
  unmetered: number;
  simulated: boolean;
  recent: string;
  createdAt: number;
  /** When it was last given its task and settings, as by a run or a recheck. */
  savedAt: number;
  batchingSince: number | null;
}

/** What the job's recorded replies cost. */
export function costOfJob({ spentUsd, lostUsd, unpriced, unmetered }: Job): number | null {
  return usdOf({ knownUsd: spentUsd - lostUsd, unpriced, unmetered });
}

export async function listJobs(db: Db): Promise<Job[]> {
  return (await db.selectFrom('jobs').selectAll().orderBy('created_at').execute()).map(toJob);
}

/** The jobs that a worker may have something to do for. */
export async function activeJobs(db: Db): Promise<Job[]> {
  const unfinished = db.selectFrom('jobs').select('key').where('phase', 'in', ['asking', 'reviewing']);
  // SQLite uses a partial index only if a query repeats its condition literally.
  const withWorkflows = db.selectFrom('items').select('job as key').where(sql<boolean>`has_workflow = 1`);
  const keys = unfinished.union(withWorkflows).union(db.selectFrom('outbox').select('job as key'));
  return (await db.selectFrom('jobs').selectAll().where('key', 'in', keys).orderBy('created_at').execute()).map(toJob);
}

export async function jobsWithOldWorkflows(db: Db): Promise<Job[]> {
  return (await db.selectFrom('jobs').selectAll().where('old_workflows', '=', 1).execute()).map(toJob);
}

export async function markWorkflowsReplaced(db: Db, job: string): Promise<void> {
  await db.updateTable('jobs').set({ old_workflows: 0 }).where('key', '=', job).execute();
}

const jobByKey = prepared((db, key: string) => db.selectFrom('jobs').selectAll().where('key', '=', key));
const jobByName = prepared((db, name: string) => db.selectFrom('jobs').selectAll().where('name', '=', name));

export async function findJob(db: Db, by: { key: string } | { name: string }): Promise<Job | undefined> {
  const [row] = await ('key' in by ? jobByKey(db, by.key) : jobByName(db, by.name));
  return row && toJob(row);
}

export async function requireJob(db: Db, name: string): Promise<Job> {
  const job = name.includes('\0') ? undefined : await findJob(db, { name });
  if (job) return job;
  const names = (await listJobs(db)).map((each) => each.name);
  const help =
    names.length > 0
      ? `The jobs are: ${names.join(', ')}.`
      : 'There are no jobs here: check the "dataDir" option, or start one with "amends run".';
  throw new UnknownJob(`There is no job named "${name}". ${help}`);
}

/** Makes the job, or changes the set-up of the one with this name. */
export async function saveJob(
  db: Db,
  job: JobSetup & Pick<Job, 'key' | 'ledger' | 'name' | 'reviewQueue'> & { followsTask?: boolean },
): Promise<Job> {
  const setup = {
    task_name: job.taskName,
    task_version: job.taskVersion,
    task_path: encode(job.taskPath),
    settings: encode(job.settings),
    spec: encode(job.spec),
    saved_at: Date.now(),
    phase: 'asking' as const,
    has_webhook: hasWebhook(job.spec) ? (1 as const) : (0 as const),
    follows_task: job.followsTask ? (1 as const) : (0 as const),
  };
  const row = await db
    .insertInto('jobs')
    .values({
      key: job.key,
      ledger: job.ledger,
      name: job.name,
      review_queue: job.reviewQueue,
      created_at: Date.now(),
      ...setup,
    })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(setup))
    .returningAll()
    .execute();
  return toJob(row[0] as Selectable<Tables['jobs']>);
}

export async function setWithdrawn(db: Db, job: string, withdrawn: boolean): Promise<void> {
  const spec = (await findJob(db, { key: job }))?.spec;
  if (!spec) return;
  const review = { ...spec.review, withdrawn: withdrawn || undefined };
  await db
    .updateTable('jobs')
    .set({ spec: encode({ ...spec, review }) })
    .where('key', '=', job)
    .execute();
}

/**
 * Returns whether the pause took effect. The first cause stands, so that a job pauses with one message, unless this
 * one stops more items or a person asked for it.
 */
export async function pauseJob(db: Db, job: string, pause: Pause): Promise<boolean> {
  const standing = (await findJob(db, { key: job }))?.pause;
  if (standing === undefined) return false;
  if (standing && pause.code !== 'requested' && (stopsEveryCall(standing) || !stopsEveryCall(pause))) return false;
  await db
    .updateTable('jobs')
    .set({ pause: encode(pause) })
    .where('key', '=', job)
    .execute();
  return true;
}

export async function unpauseJob(db: Db, job: string): Promise<void> {
  await db.updateTable('jobs').set({ pause: null, recent: '' }).where('key', '=', job).execute();
}

/** For a job whose simulated replies no longer count. */
export async function clearSimulated(db: Db, job: string): Promise<void> {
  await db.updateTable('jobs').set({ simulated: 0 }).where('key', '=', job).execute();
}

export async function saveRecent(db: Db, job: string, recent: string): Promise<void> {
  await db.updateTable('jobs').set({ recent }).where('key', '=', job).execute();
}

/** The highest rank in a repeatable random sample of `size` items. Null if the job has no more than that. */
export async function rankOfSample(db: Db, job: string, size: number): Promise<number | null> {
  const ranks = db.selectFrom('items').select('rank').where('job', '=', job).orderBy('rank');
  const [last] = await ranks
    .limit(1)
    .offset(size - 1)
    .execute();
  return last?.rank ?? null;
}

/** Confines the job's work to the items up to a rank, or with null, frees it. */
export async function setSample(db: Db, job: string, rank: number | null): Promise<void> {
  await db.updateTable('jobs').set({ sample_rank: rank }).where('key', '=', job).execute();
}

export async function deleteJob(db: Db, job: string): Promise<void> {
  await withdrawExamples(db, job);
  for (const table of [
    'claims',
    'tool_entries',
    'calls',
    'decisions',
    'inputs',
    'files',
    'recognized_words',
    'items',
  ] as const)
    await db.deleteFrom(table).where('job', '=', job).execute();
  for (const table of ['turns', 'uploads'] as const)
    await db
      .deleteFrom(table)
      .where('name', 'in', db.selectFrom('jobs').select('name').where('key', '=', job))
      .execute();
  await db.deleteFrom('jobs').where('key', '=', job).execute();
}

/** Pauses that judge the bulk work as a whole let reviewers' retries, and items started alone, go on. */
export function stopsEveryCall(pause: Pause): boolean {
  return !['task_errors', 'exhausted', 'cancelled'].includes(pause.code);
}

function toJob(row: Selectable<Tables['jobs']>): Job {
  return {
    key: row.key,
    ledger: row.ledger,
    name: row.name,
    taskName: row.task_name,
    taskVersion: row.task_version,
    taskPath: decode(row.task_path),
    settings: decode(row.settings),
    spec: decodeShared(row.spec),
    reviewQueue: row.review_queue,
    followsTask: row.follows_task === 1,
    phase: row.phase,
    pause: decode(row.pause),
    sampleRank: row.sample_rank,
    spentUsd: row.spent_usd,
    lostUsd: row.lost_usd,
    minReservationUsd: row.min_reservation_usd,
    unpriced: row.unpriced === 1,
    unmetered: row.unmetered,
    simulated: row.simulated === 1,
    recent: row.recent,
    createdAt: row.created_at,
    savedAt: row.saved_at,
    batchingSince: row.batching_since,
  };
}

export function hasWebhook({ webhook, review }: Job['spec']): boolean {
  return webhook !== undefined || typeof review?.notifyEveryMs === 'number';
}
