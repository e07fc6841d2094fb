import { isDisputed } from '../ledger/endings.js';
import { type Item, pagesOfItems, requireItem } from '../ledger/items.js';
import { findJob, type Job, pauseJob, unpauseJob } from '../ledger/jobs.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Db, Operation, Sweep } from '../ledger/tables.js';
import { type Change, transition } from '../ledger/transitions.js';
import type { JobLock } from './lock.js';

type Retry = Extract<Sweep, { kind: 'retry' }>;

export function isSweep(operation: Operation): operation is Sweep {
  return operation.kind === 'retry' || operation.kind === 'cancel';
}

/** Takes a retry or a cancel from where it stands to its end, and returns how many items it changed on the way. */
export async function sweep(ledger: Ledger, lock: JobLock, job: Job, operation: Sweep): Promise<number> {
  const pages =
    operation.kind === 'retry' && operation.ids
      ? [await Promise.all(operation.ids.map((id) => requireItem(ledger.read, job, id)))]
      : pagesOfItems(ledger.read, job.key);
  if (operation.kind === 'cancel')
    await lock.write(async (db) => {
      await unpauseJob(db, job.key);
      await pauseJob(db, job.key, { code: 'cancelled', message: 'It was cancelled.' });
    }, operation);

  let changed = 0;
  for await (const page of pages) {
    const chosen = page.filter((item) => item.position > operation.after && isChosen(item, operation));
    if (chosen.length === 0) continue;
    const after = chosen.reduce((last, { position }) => Math.max(last, position), 0);
    changed += await lock.write((db) => changeItems(db, chosen, operation), { ...operation, after });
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

function isChosen(item: Item, operation: Sweep): boolean {
  if (operation.kind === 'cancel') return item.status === 'pending';
  const { statuses, rule, ids } = operation;
  // A waiting audit has passed its checks. Asking again would pay for it twice and bias the audit, so it must be named.
  // So must an item that waits for a certificate.
  if (item.audit === 'waiting' && !ids && rule !== 'audit') return false;
  if (item.certifying && !ids) return false;
  if (isDisputed(item) && !ids && rule !== 'disagreement') return false;
  return (
    item.status !== 'pending' &&
    statuses.includes(item.status) &&
    (rule === undefined || [...item.issues, ...item.flags].some((issue) => issue.rule === rule))
  );
}

async function changeItems(db: Db, items: Item[], operation: Sweep): Promise<number> {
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
  const audit = item.audit === 'waiting' ? null : undefined;
  const round = item.round + 1;
  // Nothing was wrong with an answer that passed, so without a hint the next one is a first attempt, not a correction.
  const firstRound = item.passedAt !== null && !hint ? round : undefined;
  return { status: 'pending', round, firstRound, hint, overrides, audit };
}
