import { Lease } from '../../src/calls/lease.js';
import { failBlockers } from '../../src/jobs/calls/blockers.js';
import { JobGate } from '../../src/jobs/calls/job-gate.js';
import { findJob, type Job } from '../../src/ledger/jobs/jobs.js';
import type { Ledger } from '../../src/ledger/ledger.js';
import type { Scope } from '../../src/protocol/activities.js';
import type { Listener } from './events.js';
import { KeptRows } from './kept-rows.js';
import { RunningSteps } from './running-steps.js';
import type { Tasks } from './tasks.js';

/** How long a gate keeps what it has learned of the models for a session's next turn, or the next item started alone. */
const IDLE_GATE_MS = 300_000;

/** What the activities of one worker share. */
export class Runtime {
  readonly invocations = new RunningSteps();
  readonly tools = new RunningSteps();
  readonly judgements = new RunningSteps();
  readonly batchSteps = new RunningSteps();
  readonly keptRows = new KeptRows();
  readonly #stop = new AbortController();
  readonly #lease: Lease;
  readonly #gates = new Map<string, { gate: JobGate; usedAt: number }>();

  private constructor(
    readonly ledger: Ledger,
    readonly tasks: Tasks,
    readonly emit: Listener,
  ) {
    this.#lease = new Lease(ledger, emit, () => this.#followJobs());
  }

  static async start(ledger: Ledger, tasks: Tasks, emit: Listener): Promise<Runtime> {
    const runtime = new Runtime(ledger, tasks, emit);
    await runtime.#lease.start();
    await failBlockers(ledger, emit);
    return runtime;
  }

  /** This worker's id in the ledger. */
  get id(): string {
    return this.#lease.id;
  }

  /** Whether the ledger has answered lately. */
  get healthy(): boolean {
    return this.#lease.healthy;
  }

  get stopping(): boolean {
    return this.#lease.stopping;
  }

  get stopSignal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Undefined when the job is gone, or has moved on to another version of its task. */
  async job({ job: key, version }: Scope): Promise<Job | undefined> {
    const job = await findJob(this.ledger.read, { key });
    return version === undefined || job?.taskVersion === version ? job : undefined;
  }

  async gate(job: Job): Promise<JobGate> {
    const task = await this.tasks.current(job);
    let gate = this.#gates.get(job.key)?.gate;
    if (!gate?.serves(job, task)) {
      gate?.close();
      gate = new JobGate(this.#lease, job, task);
    }
    this.#gates.set(job.key, { gate, usedAt: Date.now() });
    if (this.stopping) gate.close();
    return gate;
  }

  /** The pace of the job's calls in this worker so far. */
  repliesASecond({ key }: Job): number {
    const gate = this.#gates.get(key)?.gate;
    return gate ? gate.repliesRecorded / Math.max(1, (performance.now() - gate.openedAt) / 1000) : 0;
  }

  /** Begins no more calls, and resolves when those in flight are recorded. */
  async drain(): Promise<void> {
    for (const { gate } of this.#gates.values()) gate.close();
    this.#stop.abort();
    await Promise.all([this.#lease.drain(), this.invocations.drain(), this.tools.drain(), this.batchSteps.drain()]);
  }

  async close(): Promise<void> {
    await this.drain();
    await this.#lease.close();
  }

  /** Another process may have paused or purged a job, or changed the settings under which its calls are waiting. */
  async #followJobs(): Promise<void> {
    const { read } = this.ledger;
    for (const [key, entry] of this.#gates) {
      const { gate, usedAt } = entry;
      const job = await findJob(read, { key });
      gate.applyPause(job);
      const isIdle = job?.phase !== 'asking' && (!job?.followsTask || Date.now() - usedAt > IDLE_GATE_MS);
      if ((job && gate.hasSettingsOf(job) && !isIdle) || this.#gates.get(key) !== entry) continue;
      if (job) gate.close();
      this.#gates.delete(key);
    }
  }
}
