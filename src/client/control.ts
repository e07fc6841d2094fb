import { pagesOfItems, transition } from '../ledger/items.js';
import { type Job, pauseJob, saveJob, unpauseJob } from '../ledger/jobs.js';
import type { Backend } from './backend.js';
import { wakeOwed } from './owed.js';

/** Calls in flight finish and are recorded; no other begins. */
export async function pause({ ledger }: Backend, job: Job): Promise<void> {
  const message = `It was paused on request. "amends resume ${job.name}" goes on.`;
  await ledger.write((db) => pauseJob(db, job.key, { code: 'requested', message }));
}

/** Lifts a pause, and saves the job's set-up as it is given. */
export async function resume(backend: Backend, job: Job): Promise<void> {
  await backend.ledger.write(async (db) => {
    await saveJob(db, job);
    await unpauseJob(db, job.key);
  });
  await wakeOwed(backend, job);
}

/** Cancels the pending items. Results and waiting reviews stay. Returns how many it cancelled. */
export async function cancel(backend: Backend, job: Job): Promise<number> {
  const { ledger } = backend;
  await ledger.write(async (db) => {
    await unpauseJob(db, job.key);
    await pauseJob(db, job.key, { code: 'cancelled', message: 'It was cancelled.' });
  });
  let cancelled = 0;
  for await (const page of pagesOfItems(ledger.read, job.key)) {
    const pending = page.filter(({ status }) => status === 'pending');
    const changed = await Promise.all(
      pending.map((item) => ledger.write((db) => transition(db, item, 'cancel', { status: 'cancelled' }))),
    );
    cancelled += changed.filter(Boolean).length;
  }
  await wakeOwed(backend, job);
  return cancelled;
}
