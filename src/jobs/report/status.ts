import { setTimeout as sleep } from 'node:timers/promises';
import { batchViewsOf } from '../../calls/batches/view.js';
import { roundUsd } from '../../core/cost.js';
import { hasValue, STATUSES } from '../../core/item.js';
import { sum } from '../../core/lists.js';
import { runStartOf } from '../../core/settings.js';
import { wilsonInterval } from '../../core/statistics.js';
import { dollars } from '../../core/text.js';
import type { JobProgress, JobStatus } from '../../core/views.js';
import { summarizeUncovered } from '../../ledger/certificates/coverage.js';
import { hasDue } from '../../ledger/items/due.js';
import { type Figures, figuresOf, settlingRate } from '../../ledger/items/figures.js';
import { countByStatus } from '../../ledger/items/tallies.js';
import { costOfJob, type Job, requireJob } from '../../ledger/jobs/jobs.js';
import { operationState } from '../../ledger/jobs/operations.js';
import type { Db } from '../../ledger/tables.js';
import { pooled } from '../../review/certify/reviewers.js';
import { certificateViews } from '../../review/certify/view.js';
import { learnedIn } from '../../review/risk/learned.js';
import { everyMsOf } from '../end.js';
import { describeUnfinished } from '../operations.js';
import { workStateOf } from '../work-state.js';

export interface FollowOptions {
  /** Goes on until the reviews are decided too. */
  untilReviewed?: boolean;
  signal?: AbortSignal;
}

const PACE_WINDOW_MS = 60_000;
const POLL_MS = 200;

export async function progressOf(db: Db, job: Job): Promise<JobProgress> {
  // Before the counts, so that an operation which ends between the two is not taken for done on a part of them.
  const { operation, locked } = await operationState(db, job.name);
  const counts = await countByStatus(db, job.key);
  const state = operation ? (locked ? 'open' : 'paused') : await stateOf(db, job, counts);
  const pause = operation ? { code: 'unfinished', message: describeUnfinished(job.name, operation) } : pauseOf(job);
  return {
    job: job.name,
    state,
    pause: state === 'paused' ? pause : null,
    total: sum(Object.values(counts)),
    counts,
    costUsd: costOfJob(job),
    knownUsd: roundUsd(job.spentUsd - job.lostUsd) ?? 0,
    unmetered: job.unmetered,
    lostUsd: roundUsd(job.lostUsd) ?? 0,
    budgetUsd: job.spec.budgetUsd,
    run: runOf(job),
    simulated: job.simulated,
    batches: await batchViewsOf(db, job),
  };
}

export async function statusOf(db: Db, job: Job): Promise<JobStatus> {
  const progress = await progressOf(db, job);
  const { passedAtAttempt, flagged, audit } = await figuresOf(db, job.key);
  const certificates = await certificateViews(db, job.key, progress.counts);
  const work = await workStateOf(db, job);
  const moving = work.working && progress.state === 'open' && job.sampleRank === null && job.batchingSince === null;
  const rate = moving && (await settlingRate(db, job.key, Date.now() - PACE_WINDOW_MS));
  return {
    ...progress,
    ...work,
    task: { name: job.taskName, version: job.taskVersion, path: job.taskPath },
    models: [...job.spec.models],
    createdAt: new Date(job.createdAt).toISOString(),
    passedAtAttempt,
    flagged,
    secondsLeft: rate ? Math.round(progress.counts.pending / rate) : null,
    audit: auditOf(audit),
    certificate: certificates.at(-1) ?? null,
    certificates,
    uncertified:
      certificates.length > 0
        ? (await summarizeUncovered(db, job.key)).results
        : sum(STATUSES.filter(hasValue).map((status) => progress.counts[status])),
    certifyEveryMs: everyMsOf(job) ?? null,
    reviewers: pooled(certificates.flatMap(({ reviewers }) => reviewers)),
    learned: await learnedIn(db, job.key),
  };
}

/** The job's progress at each change, until nothing is left for a worker to do. */
export async function* follow(
  db: Db,
  name: string,
  { untilReviewed, signal }: FollowOptions = {},
): AsyncGenerator<JobProgress> {
  let told = '';
  while (!signal?.aborted) {
    const progress = await progressOf(db, await requireJob(db, name));
    if (JSON.stringify(progress) !== told) yield progress;
    told = JSON.stringify(progress);
    const reviewing = untilReviewed && progress.counts.in_review > 0 && progress.state !== 'paused';
    if (progress.state !== 'open' && !reviewing) return;
    await sleep(POLL_MS, undefined, { signal }).catch(() => {});
  }
}

async function stateOf(db: Db, job: Job, counts: JobProgress['counts']): Promise<JobProgress['state']> {
  if (counts.pending === 0)
    return job.pause?.code === 'cancelled' ? 'cancelled' : counts.in_review > 0 ? 'in_review' : 'done';
  if (job.pause && job.pause.code !== 'cancelled') return 'paused';
  return job.sampleRank === null || (await hasDue(db, job, 'anyone')) ? 'open' : 'sampled';
}

function runOf({ settings: { runBudget, spentBeforeRun = 0 }, spentUsd }: Job): JobProgress['run'] {
  return runBudget === undefined ? null : { budgetUsd: runBudget, spentUsd: roundUsd(spentUsd - spentBeforeRun) ?? 0 };
}

/** The gate knows one limit, and not that it may be the run's. */
function pauseOf({ pause, spec, settings }: Job): JobProgress['pause'] {
  if (pause?.code !== 'budget' || runStartOf(settings, spec) === undefined) return pause;
  const message = `This run's budget of ${dollars(settings.runBudget ?? null)} is reached: the next call could cost more than is left. Run again, or resume with a new amount for the "runBudget" option.`;
  return { ...pause, message };
}

function auditOf({ waiting, right, wrong }: Figures['audit']): JobStatus['audit'] {
  const checked = right + wrong;
  if (checked === 0) return waiting > 0 ? { waiting, checked, wrong, errorRate: null, interval: null } : null;
  return { waiting, checked, wrong, errorRate: wrong / checked, interval: wilsonInterval(wrong, checked) };
}
