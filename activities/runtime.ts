import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../src/core/text.js';
import { findJob, type Job, pauseJob } from '../src/ledger/jobs.js';
import type { Ledger } from '../src/ledger/ledger.js';
import { newKey } from '../src/ledger/migrate.js';
import type { Db, Pause } from '../src/ledger/tables.js';
import { buryDeadWorkers, removeWorker, reportAlive } from '../src/ledger/workers.js';
import type { Scope } from '../src/protocol/activities.js';
import type { Listener } from './events.js';
import { Flights } from './flights.js';
import { Journal } from './journal.js';
import { Runner } from './runner.js';
import type { Tasks } from './tasks.js';

const BEAT_MS = 1000;
/** A longer gap between two beats means that this process slept, or could not reach the ledger. */
const MAX_GAP_MS = 10_000;
/** How long a worker that is stopping keeps trying to save what it has paid for. */
const LAST_WRITE_MS = 15_000;

/** What the activities of one worker share. */
export class Runtime {
  readonly id = newKey();
  readonly calls = new Flights();
  readonly tools = new Flights();
  readonly judgements = new Flights();
  /** The attempts whose calls this worker is claiming or making. */
  readonly sending = new Set<string>();
  readonly #runners = new Map<string, Runner>();
  readonly #stopping = new AbortController();
  readonly #closed = new AbortController();
  #listeningSince = 0;
  #lastBeat = 0;
  #beating: Promise<void> = Promise.resolve();

  private constructor(
    readonly ledger: Ledger,
    readonly tasks: Tasks,
    readonly emit: Listener,
  ) {}

  static async start(ledger: Ledger, tasks: Tasks, emit: Listener): Promise<Runtime> {
    const runtime = new Runtime(ledger, tasks, emit);
    await runtime.#beat();
    runtime.#beating = runtime.#keepBeating();
    return runtime;
  }

  /** Whether the ledger has answered lately. */
  get healthy(): boolean {
    return Date.now() - this.#lastBeat < MAX_GAP_MS;
  }

  get stopping(): boolean {
    return this.#stopping.signal.aborted;
  }

  /** Undefined when the job is gone, or has moved on to another version of its task. */
  async job({ job: key, version }: Scope): Promise<Job | undefined> {
    const job = await findJob(this.ledger.read, { key });
    return version === undefined || job?.taskVersion === version ? job : undefined;
  }

  async runner(job: Job): Promise<Runner> {
    const task = await this.tasks.current(job);
    let runner = this.#runners.get(job.key);
    if (!runner?.serves(job, task)) {
      runner?.retire();
      runner = new Runner(job, task, new Journal((work) => this.insist(job, work)), this.ledger, this.emit);
      this.#runners.set(job.key, runner);
    }
    if (this.#stopping.signal.aborted) runner.retire();
    return runner;
  }

  async pause(job: Job, pause: Pause): Promise<void> {
    const first = await this.ledger.write((db) => pauseJob(db, job.key, pause));
    this.#runners.get(job.key)?.heed({ pause });
    if (first) this.emit({ type: 'paused', job: job.name, ...pause });
  }

  /** A write that must not be lost, such as a reply that has been paid for. It waits out a full disk or a restart. */
  async insist<T>(job: Job, work: (db: Db) => Promise<T>): Promise<T> {
    let waitedSinceStop = 0;
    for (let waitMs = 100; ; waitMs = Math.min(waitMs * 2, 2000)) {
      try {
        return await this.ledger.write(work);
      } catch (error) {
        const purged = (await findJob(this.ledger.read, { key: job.key }).catch(() => job)) === undefined;
        if (purged || waitedSinceStop > LAST_WRITE_MS) throw error;
        this.emit({
          type: 'warning',
          message: `Cannot write to the ledger, and will keep trying: ${messageOf(error)}`,
        });
        await sleep(waitMs);
        if (this.#stopping.signal.aborted) waitedSinceStop += waitMs;
      }
    }
  }

  /** Begins no more calls, and resolves when those in flight are recorded. */
  async drain(): Promise<void> {
    this.#stopping.abort();
    for (const runner of this.#runners.values()) runner.retire();
    await Promise.all([this.calls.drain(), this.tools.drain()]);
  }

  async close(): Promise<void> {
    await this.drain();
    // It beats until its last call is recorded, or other workers would take it for dead and repeat that call.
    this.#closed.abort();
    await this.#beating;
    // If this fails, the next worker finds this one dead.
    await this.ledger.write((db) => removeWorker(db, this.id)).catch(() => {});
  }

  async #keepBeating(): Promise<void> {
    const { signal } = this.#closed;
    while (await sleep(BEAT_MS, true, { signal, ref: false }).catch(() => false)) {
      await this.#beat().catch((error) =>
        this.emit({ type: 'warning', message: `Cannot reach the ledger: ${messageOf(error)}` }),
      );
    }
  }

  async #beat(): Promise<void> {
    await this.ledger.write(async (db) => {
      if (!this.healthy) this.#listeningSince = Date.now();
      await reportAlive(db, this.id);
      await buryDeadWorkers(db, { listeningSince: this.#listeningSince });
    });
    this.#lastBeat = Date.now();
    for (const [key, runner] of this.#runners) {
      const job = await findJob(this.ledger.read, { key });
      runner.heed(job);
      if (!job) this.#runners.delete(key);
    }
  }
}
