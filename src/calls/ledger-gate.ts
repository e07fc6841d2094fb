import { NotNow } from '../core/not-now.js';
import { bookPace } from '../ledger/calls/paces.js';
import { type Job, pauseJob } from '../ledger/jobs/jobs.js';
import { saveTrouble } from '../ledger/jobs/trouble.js';
import type { Db, Pause } from '../ledger/tables.js';
import { LineQueue } from './batches/queue.js';
import { holds, type WorkKind } from './claim.js';
import { Gate } from './gate.js';
import type { Lease } from './lease.js';
import { LedgerStore } from './ledger-store.js';
import type { CallScope, JobCalls } from './scope.js';

/** A gate whose calls are claimed and recorded in the ledger, under one job's pause and budget. */
export class LedgerGate extends Gate implements JobCalls {
  readonly #lines = new LineQueue(this);
  /** By `performance.now()`. */
  readonly openedAt = performance.now();
  repliesRecorded = 0;
  readonly #waits: Record<WorkKind, AbortController> = {
    bulk: new AbortController(),
    individual: new AbortController(),
    command: new AbortController(),
  };
  readonly #said = new Set<string>();
  #closed = false;
  #trouble: string | undefined;
  #troubleSaved: Promise<void> = Promise.resolve();

  constructor(
    readonly lease: Lease,
    readonly job: Job,
    readonly version: string,
    readonly itemBudgetUsd: number | null,
  ) {
    super({
      book: (name, costMs) => lease.write(job.key, (db) => bookPace(db, name, costMs), 'paces'),
      onTrouble: (message) => {
        if (!this.#closed) this.#setTrouble(message);
      },
    });
  }

  storeFor(scope: CallScope): LedgerStore {
    return new LedgerStore(this, this.#lines, scope, this.#waits[scope.work].signal);
  }

  write<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.lease.write(this.job.key, work);
  }

  async pause(pause: Pause, alongside?: (db: Db) => Promise<void>): Promise<void> {
    const first = await this.write(async (db) => {
      await alongside?.(db);
      return pauseJob(db, this.job.key, pause);
    });
    this.applyPause({ pause });
    if (first) this.lease.emit({ type: 'paused', job: this.job.name, ...pause });
  }

  sayOnce(topic: string, message: string): void {
    if (!this.#said.has(topic)) this.lease.emit({ type: 'warning', message });
    this.#said.add(topic);
  }

  /** Ends the wait of the calls that a job's pause holds, or of all if the job is gone. */
  applyPause(job: Pick<Job, 'pause'> | undefined): void {
    for (const work of ['bulk', 'individual'] as const) {
      if (this.#closed || (job && !holds(job.pause, work))) continue;
      this.#waits[work].abort(new NotNow('stopped'));
      this.#waits[work] = new AbortController();
    }
  }

  /** Begins no more calls. Those in flight go on. */
  close(why?: string): void {
    this.#closed = true;
    for (const waits of Object.values(this.#waits)) waits.abort(new NotNow('interrupted', why));
    if (this.#trouble) this.#setTrouble(undefined);
  }

  #setTrouble(message: string | undefined): void {
    this.#trouble = message;
    this.lease.emit({ type: 'trouble', job: this.job.name, message });
    // It is only for the job's status, so no call waits for it, or fails with it.
    const save = () => this.write((db) => saveTrouble(db, this.job.key, this.lease.id, this.#trouble));
    this.#troubleSaved = this.#troubleSaved.then(save).catch(() => {});
  }
}
