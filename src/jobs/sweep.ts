import { STATUSES, type Status } from '../core/item.js';
import { isForCertificate, waitsWithPass } from '../core/review.js';
import { type Item, requireItem } from '../ledger/items/items.js';
import { pagesWithStatus } from '../ledger/items/pages.js';
import { type Change, transition } from '../ledger/items/transitions.js';
import { findJob, type Job, pauseJob, unpauseJob } from '../ledger/jobs/jobs.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Db, Operation, Sweep } from '../ledger/tables.js';
import type { JobLock } from './lock.js';
import { restart } from './outdated/restart.js';

export type Retry = Extract<Sweep, { kind: 'retry' }>;

export function isSweep(operation: Operation): operation is Sweep {
  return 'after' in operation;
}

/** Takes a sweep from where it stands to its end, and returns how many items it changed on the way. */
export async function sweep(ledger: Ledger, lock: JobLock, job: Job, operation: Sweep): Promise<number> {
  if (operation.kind === 'cancel')
    await lock.write(async (db) => {
      await unpauseJob(db, job.key);
      await pauseJob(db, job.key, { code: 'cancelled', message: 'It was cancelled.' });
    }, operation);

  let changed = 0;
  for await (const chosen of chosenItems(ledger.read, job, operation)) {
    const after = chosen.reduce((last, { position }) => Math.max(last, position), 0);
    changed += await lock.write((db) => changeItems(db, job, chosen, operation), { ...operation, after });
  }
  // A retry that is being finished has changed items before, even if it finds no more.
  const reopenedAny = operation.kind === 'retry' && changed + operation.after > 0;
  await lock.write(async (db) => reopenedAny && liftAutomaticPause(db, job), null);
  return changed;
}

/** Only `resume` and `run` lift a pause that a person set. */
export async function liftAutomaticPause(db: Db, { key }: Job): Promise<void> {
  if ((await findJob(db, { key }))?.pause?.code !== 'requested') await unpauseJob(db, key);
}

/** The items that are left to change, a page at a time. */
export async function* chosenItems(db: Db, job: Job, operation: Sweep): AsyncGenerator<Item[]> {
  const pages =
    operation.kind === 'retry' && operation.ids
      ? [await Promise.all(operation.ids.map((id) => requireItem(db, job, id)))]
      : pagesWithStatus(db, job.key, statusesOf(operation));
  for await (const page of pages) {
    const chosen = page.filter((item) => item.position > operation.after && isChosen(item, operation));
    if (chosen.length > 0) yield chosen;
  }
}

function statusesOf(operation: Sweep): readonly Status[] {
  return operation.kind === 'cancel' ? ['pending'] : operation.kind === 'retry' ? operation.statuses : STATUSES;
}

function isChosen(item: Item, operation: Sweep): boolean {
  if (operation.kind === 'cancel') return item.status === 'pending';
  // It chooses among them by their replies and reviews.
  if (operation.kind === 'restart') return true;
  const { statuses, rule, ids } = operation;
  // An answer that passed would be paid for twice, and an audit or a certificate biased. So such an item must be named.
  if (!ids && (isForCertificate(item) || (waitsWithPass(item) && rule !== item.review?.reason))) return false;
  return (
    item.status !== 'pending' &&
    statuses.includes(item.status) &&
    (rule === undefined || [...item.issues, ...item.flags].some((issue) => issue.rule === rule))
  );
}

async function changeItems(db: Db, job: Job, items: Item[], operation: Sweep): Promise<number> {
  if (operation.kind === 'restart') return restart(db, job, operation, items);
  let changed = 0;
  for (const item of items) {
    const change: Change = operation.kind === 'cancel' ? { status: 'cancelled' } : retried(item, operation);
    if (await transition(db, item, operation.kind, change)) changed++;
  }
  return changed;
}

function retried(item: Item, { hint, overrides }: Retry): Change {
  // A cancelled item takes its round up again, so that the replies which it had are not bought twice.
  if (item.status === 'cancelled' && !hint && !overrides) return { status: 'pending' };
  const round = item.round + 1;
  // Nothing was wrong with an answer that passed, so without a hint the next one is a first attempt, not a correction.
  const firstRound = item.passedAt !== null && !hint ? round : undefined;
  return { status: 'pending', round, firstRound, hint, overrides };
}
