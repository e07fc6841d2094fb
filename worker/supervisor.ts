import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../activities/runtime.js';
import type { Backend } from '../src/client/backend.js';
import { joinPass, wakeOwed } from '../src/client/owed.js';
import { checkReadyToCall } from '../src/client/setup.js';
import { UsageError } from '../src/core/errors.js';
import { messageOf } from '../src/core/text.js';
import { hasDue } from '../src/ledger/items.js';
import { type Job, listJobs } from '../src/ledger/jobs.js';
import { hasLoneItems } from '../src/ledger/owed.js';
import { bulkTaskQueue, reviewTaskQueue } from '../src/protocol/ids.js';
import type { Pollers } from './pollers.js';

/** How much of a job a worker takes on. `able` is all of it, provided that the worker has the keys for its calls. */
export type Duty = 'all' | 'able' | 'reviews' | 'none';

const TICK_MS = 250;
/** How often to look for Temporal work that a client recorded but did not live to start. */
const SWEEP_MS = 60_000;

/** Watches the ledger, and keeps polling and passes in step with the work that it shows. */
export class Supervisor {
  readonly #passes = new Map<string, Promise<void>>();
  readonly #sweptAt = new Map<string, number>();
  readonly #complaints = new Map<string, string>();
  readonly #stopping = new AbortController();
  #watching: Promise<void> = Promise.resolve();

  constructor(
    private readonly backend: Backend,
    private readonly runtime: Runtime,
    private readonly pollers: Pollers,
    private readonly options: { dutyFor(job: Job): Duty; rolloverAt?: number },
  ) {}

  start(): void {
    // Temporal's client adds a listener for each long poll, and takes none away.
    setMaxListeners(0, this.#stopping.signal);
    this.#watching = this.#watch();
  }

  /** Brings this worker in step with one job, and returns whether a pass of it is under way here. */
  async tend(job: Job): Promise<boolean> {
    const { read } = this.backend.ledger;
    const duty = this.options.dutyFor(job);
    const bulk = duty === 'all' || duty === 'able';
    const due = bulk && !job.pause && !this.#passes.has(job.key) && (await hasDue(read, job, 'lane'));
    const refusal = due ? await this.#refusal(job, duty) : undefined;
    if (this.#stopping.signal.aborted || duty === 'none') return false;

    if (refusal) this.#complain(job.key, refusal);
    else if (due && !this.#passes.has(job.key))
      this.#passes.set(
        job.key,
        this.#runPass(job).finally(() => this.#passes.delete(job.key)),
      );
    const canReview = duty === 'reviews' || this.runtime.tasks.named(job.taskName) !== undefined;
    if (canReview && (await hasLoneItems(read, job.key))) await this.serveReviews(job);
    return this.#passes.has(job.key);
  }

  async serveReviews(job: Job): Promise<void> {
    if (job.spec.policy.session && !(await this.#canRun(job))) return;
    // Items that users started on a task queue of their own are their own worker's to serve.
    await this.pollers.poll(reviewTaskQueue(job.ledger, job.taskName));
    if (Date.now() - (this.#sweptAt.get(job.key) ?? 0) < SWEEP_MS) return;
    this.#sweptAt.set(job.key, Date.now());
    await wakeOwed(this.backend, job).catch((error) => {
      this.#sweptAt.delete(job.key);
      throw error;
    });
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#watching, ...this.#passes.values()]);
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const startedAt = Date.now();
      await this.#survive('watch', async () => {
        for (const job of await listJobs(this.backend.ledger.read))
          await this.#survive(`tend ${job.key}`, () => this.tend(job));
      });
      await sleep(Math.min(TICK_MS + (Date.now() - startedAt) * 10, 2000), undefined, { signal }).catch(() => {});
    }
  }

  /** Trouble with one job must not keep the jobs after it waiting. */
  async #survive(about: string, step: () => Promise<unknown>): Promise<void> {
    try {
      await step();
      this.#complaints.delete(about);
    } catch (error) {
      this.#complain(about, `${messageOf(error).replace(/\.?$/, '.')} Trying again.`);
    }
  }

  async #runPass(job: Job): Promise<void> {
    const { signal } = this.#stopping;
    const taskQueue = bulkTaskQueue(job, job.taskVersion);
    try {
      const joining = this.backend
        .temporal()
        .then((temporal) => joinPass(temporal, job, { rolloverAt: this.options.rolloverAt }));
      const [pass] = await Promise.all([joining, this.pollers.poll(taskQueue)]);
      const ended = (await this.backend.temporal()).withAbortSignal(signal, () => pass.result());
      const unpolled = this.pollers.untilStopped(taskQueue).then(() => {
        throw new Error('Its task queue is no longer polled.');
      });
      await Promise.race([ended, unpolled]);
      await this.pollers.stop(taskQueue);
    } catch (error) {
      if (signal.aborted) return;
      this.#complain(
        job.key,
        `The pass over job "${job.name}" broke off, and will be joined again: ${messageOf(error)}`,
      );
      await sleep(500, undefined, { signal }).catch(() => {});
    }
  }

  /** Why this worker must leave a job's bulk work to others, if it must. */
  async #refusal(job: Job, duty: Duty): Promise<string | undefined> {
    const task = this.runtime.tasks.exactly(job);
    if (!task) {
      const has = this.runtime.tasks.named(job.taskName) ? 'has another version of it' : 'does not have it';
      return `Job "${job.name}" needs version ${job.taskVersion} of the task "${job.taskName}". This worker ${has}, and takes none of that work.`;
    }
    try {
      if (duty === 'able') await checkReadyToCall(task, job.settings);
      return undefined;
    } catch (error) {
      return `This worker cannot make the calls of job "${job.name}", and takes none of that work. ${messageOf(error)}`;
    }
  }

  /** Any decision on a held call leads to more calls. A worker that cannot make them must not take them from one that can. */
  async #canRun(job: Job): Promise<boolean> {
    try {
      await checkReadyToCall(await this.runtime.tasks.current(job), job.settings);
      return true;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      this.#complain(job.key, `Session "${job.name}" is left to a worker that can run it. ${error.message}`);
      return false;
    }
  }

  /** Says each thing once, until something else goes wrong in the same place. */
  #complain(about: string, message: string): void {
    if (this.#complaints.get(about) !== message) this.runtime.emit({ type: 'warning', message });
    this.#complaints.set(about, message);
  }
}
