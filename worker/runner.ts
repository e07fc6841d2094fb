import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../activities/runtime/runtime.js';
import { ConnectionLost, UsageError } from '../src/core/errors.js';
import type { Settings } from '../src/core/settings.js';
import { messageOf } from '../src/core/text.js';
import type { JobStatus } from '../src/core/views.js';
import type { Backend } from '../src/jobs/backend.js';
import { advancePhase, nextPhase } from '../src/jobs/end.js';
import type { InputRef } from '../src/jobs/intake/rows.js';
import { type Submission, type SubmitOptions, submit } from '../src/jobs/intake/submit.js';
import { deliver } from '../src/jobs/outbox.js';
import { isPaused, passIsDue } from '../src/jobs/passes.js';
import { statusOf } from '../src/jobs/report/status.js';
import { checkReadyToCall } from '../src/jobs/setup.js';
import { taskChanged } from '../src/jobs/task-changed.js';
import { certificatesOf } from '../src/ledger/certificates/certificates.js';
import { hasItemWorkflows, runningAlone } from '../src/ledger/items/item-workflows.js';
import { isOpen, requireItem } from '../src/ledger/items/items.js';
import { hasWebhook, type Job, requireJob } from '../src/ledger/jobs/jobs.js';
import { operationState } from '../src/ledger/jobs/operations.js';
import { hasUnsent } from '../src/ledger/jobs/outbox.js';
import type { Task } from '../src/task/definition.js';
import { loadTask, type TaskRef } from '../src/task/load.js';
import { mergeSettings } from '../src/task/settings.js';
import { Pollers } from './pollers.js';
import { type Duty, Supervisor } from './supervisor.js';
import type { Health, Monitor } from './telemetry/monitor.js';
import { WebhookSender } from './webhook-sender.js';

const POLL_MS = 50;
const RELOAD_MS = 2000;
/** How long to wait for a decided item's workflow to end. It may be another worker's to serve. */
const CLOSE_MS = 5000;
const HEALTH_MS = 2000;

/** Works on jobs: it polls their task queues, keeps their passes going, and sends their webhooks. */
export class JobRunner {
  readonly #backend: Backend;
  readonly #runtime: Runtime;
  readonly #monitor: Monitor | undefined;
  readonly #pollers: Pollers;
  readonly #supervisor: Supervisor;
  readonly #webhooks: WebhookSender;
  readonly #duties = new Map<string, Duty>();
  #closing: Promise<void> | undefined;

  constructor(
    backend: Backend,
    runtime: Runtime,
    monitor: Monitor | undefined,
    options: { serve?: 'tasks' | 'reviews' | 'nothing'; rolloverAt?: number },
  ) {
    const { serve = 'tasks', rolloverAt } = options;
    this.#backend = backend;
    this.#runtime = runtime;
    this.#monitor = monitor;
    this.#pollers = new Pollers(backend, runtime);
    const standing = { tasks: 'able', reviews: 'reviews', nothing: 'none' } as const;
    const dutyFor = (job: Job): Duty => this.#duties.get(job.key) ?? standing[serve];
    this.#supervisor = new Supervisor(backend, runtime, this.#pollers, { dutyFor, rolloverAt });
    this.#supervisor.start();
    this.#webhooks = new WebhookSender(runtime, (job) => {
      const duty = dutyFor(job);
      return duty === 'reviews' || (duty !== 'none' && runtime.tasks.named(job.taskName) !== undefined);
    });
  }

  /** Where `/metrics` and `/health` are served, given `metricsPort`. */
  get metricsUrl(): string | undefined {
    return this.#monitor?.url;
  }

  async health(): Promise<Health> {
    const asking = this.#backend
      .temporal()
      .then((client) => client.withDeadline(Date.now() + HEALTH_MS, () => client.workflowService.getSystemInfo({})));
    const temporal = await Promise.race([asking.then(Boolean, () => false), sleep(HEALTH_MS, false, { ref: false })]);
    const { healthy: ledger, stopping } = this.#runtime;
    return { ok: ledger && temporal && !stopping, ledger, temporal, stopping };
  }

  /** Submits a job that this worker is to run: it takes the task on, and makes sure that it has the keys. */
  async submit(task: TaskRef, input: InputRef, options?: SubmitOptions): Promise<Submission> {
    const loaded = await loadTask(task);
    this.#runtime.tasks.add(loaded);
    // A load that is cut short is finished by loading again, which a stream does not allow.
    const isRepeatable = Array.isArray(input) || (typeof input === 'string' && input !== '-');
    // Temporal starts while the rows are stored. If that fails, whatever needs it next tries again, and reports the cause.
    const onNewRows = (): void => void this.#backend.temporal().catch(() => {});
    for (; ; await sleep(RELOAD_MS)) {
      try {
        return await submit(this.#backend, loaded, input, { ...options, checkKeys: true, onNewRows });
      } catch (error) {
        if (!(error instanceof ConnectionLost) || !isRepeatable || this.#runtime.stopping) throw error;
        this.#runtime.emit({ type: 'warning', message: `${error.message} The input will be loaded again.` });
      }
    }
  }

  /** Takes on a job's task, from `task` or the file that the job remembers. It must be unchanged, and have its keys. */
  async prepare(name: string, { task, settings }: { task?: TaskRef; settings?: Settings } = {}): Promise<void> {
    if (task) this.#runtime.tasks.add(await loadTask(task));
    await this.#adoptTaskOf(await requireJob(this.#backend.ledger.read, name));
    await this.checkKeys(name, settings);
  }

  /** Works on a job until it is done, paused, or left with reviews only. `signal` ends the waiting, not the work. */
  async runJob(name: string, { signal }: { signal?: AbortSignal } = {}): Promise<JobStatus> {
    const { read } = this.#backend.ledger;
    let job = await requireJob(read, name);
    await this.#adoptTaskOf(job);
    if ((await this.#isAsking(job)) || (await hasUnsent(read, job.key))) await this.#backend.temporal();
    this.#duties.set(job.key, 'all');

    for (; !signal?.aborted && !this.#closing; await sleep(POLL_MS)) {
      try {
        job = await requireJob(read, name);
        await this.#adoptTaskOf(job);
        if ((await this.#supervisor.supervise(job)) || (await this.#isAsking(job))) continue;
        if ((await operationState(read, name)).locked) continue;
        job = await requireJob(read, name);
        if (await nextPhase(read, job)) continue;
        await deliver(this.#backend, job);
        if (!(await hasUnsent(read, job.key))) break;
      } catch (error) {
        // The ledger or Temporal is away for a while. The supervisor says so, and the job goes on when they are back.
        if (error instanceof UsageError) throw error;
      }
    }
    if (!signal?.aborted && !this.#closing) await this.#webhooks.flush(job);
    return statusOf(read, await requireJob(read, name));
  }

  /** @internal Brings a job's phase up to date. Returns true if all that is left is for reviewers, and needs no Temporal. */
  async leaveToReviewers(name: string): Promise<boolean> {
    const { read } = this.#backend.ledger;
    const before = await requireJob(read, name);
    if (await nextPhase(read, before)) await this.#backend.ledger.write((db) => advancePhase(db, before.key));
    const job = await requireJob(read, name);
    if (job.phase !== 'reviewing' || job.spec.review.deadlineMs !== null || hasWebhook(job.spec)) return false;
    return !(
      (await this.#isAsking(job)) ||
      (await hasUnsent(read, job.key)) ||
      (await hasItemWorkflows(read, job.key)) ||
      (await certificatesOf(read, job.key)).some(({ state }) => state === 'open') ||
      (await operationState(read, name)).locked
    );
  }

  /** Serves one job's reviews, and none of its bulk work. */
  async serveReviews(name: string): Promise<void> {
    const job = await requireJob(this.#backend.ledger.read, name);
    if (!this.#duties.has(job.key)) this.#duties.set(job.key, 'reviews');
    await this.#supervisor.serveReviews(job);
  }

  /** @internal Polls for the items and sessions of a task that users start alone. */
  async serveTask(task: Task): Promise<void> {
    // No error, because a job may name another model than its task does.
    await checkReadyToCall(task, {}).catch((error) => {
      const message = `This worker cannot call the model of the task "${task.name}". ${messageOf(error)}`;
      this.#runtime.emit({ type: 'warning', message });
    });
    await this.#supervisor.serveTask(task.name);
  }

  /** Resolves once what a decision set going is over: the item's round has ended, or its job is paused. */
  async untilAtRest(name: string, id: string, { signal }: { signal?: AbortSignal } = {}): Promise<void> {
    const { read } = this.#backend.ledger;
    for (let askedAt = Date.now(); !signal?.aborted; await sleep(POLL_MS)) {
      const job = await requireJob(read, name);
      const item = await requireItem(read, job, id);
      const isAsking = item.status === 'pending' && (item.retrying || item.alone) && !isPaused(job, 'retries');
      if (isAsking) askedAt = Date.now();
      else if (isOpen(item) || !item.hasWorkflow || Date.now() > askedAt + CLOSE_MS)
        return void (await this.#supervisor.supervise(job));
    }
  }

  /** Throws a `UsageError` unless this worker has the task, keys and prices to make a job's calls under these settings. */
  async checkKeys(name: string, changes?: Settings): Promise<void> {
    const job = await requireJob(this.#backend.ledger.read, name);
    const task = await this.#runtime.tasks.current(job);
    await checkReadyToCall(task, mergeSettings(task, job.settings, changes));
  }

  /** The address of Temporal's own UI, if the embedded engine is open. It starts the engine if need be. */
  async uiUrl(): Promise<string | undefined> {
    return (await this.#backend.engine()).uiUrl;
  }

  /** Begins no more work, and resolves when the calls in flight are recorded. The client still works. */
  async drain(): Promise<void> {
    await Promise.all([this.#runtime.drain(), this.#supervisor.stop(), this.#pollers.stopAll(), this.#webhooks.stop()]);
  }

  /** Drains, and lets go of everything. */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.drain();
      await this.#pollers.close();
      await this.#runtime.close();
      await this.#monitor?.close();
      await this.#backend.close();
    })();
    return this.#closing;
  }

  async #adoptTaskOf(job: Job): Promise<void> {
    const { tasks } = this.#runtime;
    if (tasks.exactly(job)) return;
    const loaded = await tasks.loaded(job);
    tasks.add(loaded);
    if (!tasks.exactly(job)) throw taskChanged(job, loaded);
  }

  async #isAsking(job: Job): Promise<boolean> {
    const { read } = this.#backend.ledger;
    if ((await passIsDue(read, job, 'bulk')) || (await passIsDue(read, job, 'retries'))) return true;
    return !isPaused(job, 'retries') && (await runningAlone(read, job.key, 1)).length > 0;
  }
}
