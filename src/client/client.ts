import type { Client as TemporalClient } from '@temporalio/client';
import type { StopOptions } from '../calls/batches/stop.js';
import type { Certificate } from '../core/certify/certificate.js';
import { UsageError } from '../core/errors.js';
import type { TypedResult } from '../core/item.js';
import type { JsonObject } from '../core/json.js';
import type { ViewOptions } from '../core/review-api.js';
import type { ItemDetail, JobProgress, JobStatus } from '../core/views.js';
import type { ExportRow } from '../files/export.js';
import { type Backend, type ConnectOptions, openBackend } from '../jobs/backend.js';
import { type CertifyOptions, certify } from '../jobs/certify/certify.js';
import type { CertifyForecast, CertifyForecastOptions } from '../jobs/certify/forecast.js';
import { cancel, pause, type ResumeOptions, resume } from '../jobs/control.js';
import type { Download, DownloadOptions } from '../jobs/download.js';
import type { Export, ExportOptions } from '../jobs/export.js';
import type { DryRun } from '../jobs/intake/dry-run.js';
import type { InputRef } from '../jobs/intake/rows.js';
import type { Submission, SubmitOptions } from '../jobs/intake/submit.js';
import { operateOn, requireWholeJob } from '../jobs/operations.js';
import type { Verification } from '../jobs/proof/verify.js';
import { purge } from '../jobs/purge.js';
import type { Recheck, RecheckOptions } from '../jobs/recheck.js';
import type { CompareOptions, Comparison } from '../jobs/report/compare.js';
import { type CursorOptions, type ResultPage, resultsAfter } from '../jobs/report/cursor.js';
import { showItem, withPrompts } from '../jobs/report/detail.js';
import { type Forecast, forecastOf } from '../jobs/report/forecast.js';
import type { Report, ReportOptions } from '../jobs/report/report.js';
import { type ResultOptions, resultsOf } from '../jobs/report/results.js';
import { type FollowOptions, follow, progressOf, statusOf } from '../jobs/report/status.js';
import type { RetryOptions, RetryPreview } from '../jobs/retry.js';
import type { SaveOptions } from '../jobs/save-results.js';
import { requireItem } from '../ledger/items/items.js';
import { type Job, listJobs, requireJob } from '../ledger/jobs/jobs.js';
import { withdrawCertificate } from '../review/certify/open.js';
import { type Undone, voidedByUndo } from '../review/certify/undo.js';
import type { ApprovalCheck } from '../review/decide.js';
import type { Session, Task } from '../task/definition.js';
import type { TaskRef } from '../task/load.js';
import { type Reviews, reviewsOf } from './reviews.js';
import { type Placement, SessionHandle } from './session.js';
import type { ItemHandle, ItemRequest } from './start-item.js';

export type { LoadedTask } from '../task/load.js';

/** Checks an export against its proof. It needs no ledger. */
export async function verify(file: string, proof: string): Promise<Verification> {
  return (await import('../jobs/proof/verify.js')).verify(file, proof);
}

/** Opens the ledger. Temporal is reached, or started, only by a method that needs it. Close the client when done. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  return new Client(await openBackend(options));
}

/** Jobs by name. A client does none of their work: that takes a worker. */
export class Client {
  readonly review: Reviews;
  readonly #backend: Backend;

  /** @internal Use `connect`. */
  constructor(backend: Backend, checkApproval?: ApprovalCheck) {
    this.#backend = backend;
    this.review = reviewsOf(backend, checkApproval);
  }

  // What needs a task's code is imported when it is called, so that reading the ledger starts quickly.

  /** Starts a job, or resumes it with any rows that are new. A worker that has the task takes it from there. */
  async submit(task: TaskRef, input: InputRef, options?: SubmitOptions): Promise<Submission> {
    const [{ submit }, { loadTask }] = await Promise.all([
      import('../jobs/intake/submit.js'),
      import('../task/load.js'),
    ]);
    return submit(this.#backend, await loadTask(task), input, options);
  }

  /** Checks all that `submit` would, and gives the first request and an estimate. It needs no key and writes nothing. */
  async dryRun(task: TaskRef, input: InputRef, options?: SubmitOptions): Promise<DryRun> {
    return (await import('../jobs/intake/dry-run.js')).dryRun(this.#backend.ledger, task, input, options);
  }

  /** Starts one item in a workflow of its own. Its result comes once it is settled, by a reviewer if need be. */
  startItem(item: ItemRequest, placement?: Placement): Promise<ItemHandle>;
  /** Given the task itself, the input and the result have its types. */
  startItem<Value, Input>(
    item: ItemRequest<Task<Value, Input>, NoInfer<Input>>,
    placement?: Placement,
  ): Promise<ItemHandle<TypedResult<Value>>>;
  async startItem(item: ItemRequest<string | Task, unknown>, placement: Placement = {}): Promise<ItemHandle<unknown>> {
    const request = { ...item, task: nameOf(item?.task) } as ItemRequest;
    return (await import('./start-item.js')).startItem(this.#backend, request, placement);
  }

  /** One conversation with a session, by the session's name or, to type its state, by the session itself. */
  session<State = JsonObject>(session: string | Session<State>, id: string, options?: Placement): SessionHandle<State> {
    return new SessionHandle(this.#backend, { name: nameOf(session), sessionId: id }, options);
  }

  /** The job's progress at each change, until it is done, paused, or left with reviews only. */
  follow(job: string, options?: FollowOptions): AsyncIterable<JobProgress> {
    return follow(this.#backend.ledger.read, job, options);
  }

  /** The counts and the spend: the cheap part of `status`. */
  async progress(job: string): Promise<JobProgress> {
    return progressOf(this.#backend.ledger.read, await this.#job(job));
  }

  async status(job: string): Promise<JobStatus> {
    return statusOf(this.#backend.ledger.read, await this.#job(job));
  }

  async jobs(): Promise<JobStatus[]> {
    const { read } = this.#backend.ledger;
    return Promise.all((await listJobs(read)).map((job) => statusOf(read, job)));
  }

  async show(job: string, id: string, options?: ViewOptions): Promise<ItemDetail> {
    const { read } = this.#backend.ledger;
    const found = await this.#job(job);
    const item = await requireItem(read, found, id);
    return withPrompts(read, item, await showItem(this.#backend, found, item, options));
  }

  /** A row for each input row, in order, streamed. */
  results(job: string, options?: ResultOptions): AsyncIterable<ExportRow>;
  /** Given a task, the values have its type. The job is the one named after it, unless `job` says otherwise. */
  results<Value, Input>(
    task: Task<Value, Input>,
    options?: ResultOptions & { job?: string },
  ): AsyncIterable<TypedResult<Value> & Pick<ExportRow, 'input' | 'history'>>;
  async *results(source: string | Task, options: ResultOptions & { job?: string } = {}): AsyncIterable<unknown> {
    const job = await this.#wholeJob(typeof source === 'string' ? source : (options.job ?? source.name));
    if (typeof source !== 'string' && job.taskName !== source.name)
      throw new UsageError(`Job "${job.name}" belongs to the task "${job.taskName}", not "${source.name}".`);
    yield* resultsOf(this.#backend.ledger.read, job, options);
  }

  /** The results that have come since a cursor, in the order in which they settled, and the next cursor. */
  async resultsAfter(job: string, options?: CursorOptions): Promise<ResultPage> {
    return resultsAfter(this.#backend.ledger.read, await this.#job(job), options);
  }

  /** Writes the results in the format of the file's extension, atomically, and returns how many rows. */
  async export(job: string, path: string, options?: ExportOptions): Promise<number> {
    return (await this.exportFull(job, path, options)).rows;
  }

  /** As `export`, and also tells which certificates are true of the file. */
  async exportFull(job: string, path: string, options?: ExportOptions): Promise<Export> {
    const { exportJob } = await import('../jobs/export.js');
    return exportJob(this.#backend.ledger.read, await this.#wholeJob(job), path, options);
  }

  /** What `run` ends with. It works out only the results that have changed since the last time, and returns the file's path. */
  async saveResults(job: string, options?: SaveOptions): Promise<string> {
    const { saveResults } = await import('../jobs/save-results.js');
    return saveResults(this.#backend.ledger.read, await this.#wholeJob(job), this.#backend.dataDir, options);
  }

  /** As `export`, but gives the file as a stream. Read it to its end, or destroy it. */
  async download(job: string, options: DownloadOptions): Promise<Download> {
    const { downloadJob } = await import('../jobs/download.js');
    return downloadJob(this.#backend.ledger.read, await this.#wholeJob(job), options);
  }

  /** What the whole job will take, going by the items that are done, as after a pilot. Null while none is. */
  async forecast(job: string): Promise<Forecast | null> {
    return forecastOf(this.#backend.ledger.read, await this.#wholeJob(job));
  }

  /** Pass rates, failing rules, the cost and gain of retries, and latency. With `gold`, accuracy too. */
  async report(job: string, options?: ReportOptions): Promise<Report> {
    return (await import('../jobs/report/report.js')).reportOf(
      this.#backend.ledger.read,
      await this.#wholeJob(job),
      options,
    );
  }

  /** Two jobs on the rows that they share: agreement, cost, reviews and latency. With `gold`, accuracy and a paired test. */
  async compare(jobA: string, jobB: string, options?: CompareOptions): Promise<Comparison> {
    const { compare } = await import('../jobs/report/compare.js');
    return compare(this.#backend, [await this.#wholeJob(jobA), await this.#wholeJob(jobB)], options);
  }

  /** Judges the stored replies by a changed task. Without `apply` it makes no call, and only says what would change. */
  async recheck(job: string, task: TaskRef, options?: RecheckOptions): Promise<Recheck> {
    const { recheck } = await import('../jobs/recheck.js');
    if (!options?.apply) return recheck(this.#backend, await this.#job(job), task, options);
    return operateOn(this.#backend, job, 'recheck', (found, lock) =>
      recheck(this.#backend, found, task, options, lock),
    );
  }

  /**
   * Sends to review what must be seen to prove that at most `maxError` of the rows that no certificate covers is wrong.
   * Deciding those items brings the next ones or certifies the rows, and `status` shows how far it has got.
   */
  certify(job: string, options: CertifyOptions): Promise<Certificate> {
    return certify(this.#backend, job, options);
  }

  /** How many reviews a certificate would take, for a few targets. It sends nothing to review. */
  async forecastReviews(job: string, options?: CertifyForecastOptions): Promise<CertifyForecast> {
    const { forecastReviews } = await import('../jobs/certify/forecast.js');
    return forecastReviews(this.#backend.ledger.read, await this.#wholeJob(job), options);
  }

  /** Drops the job's open certificates, or else its latest. The items that wait get their results back; returns how many those are. */
  async withdrawCertificate(job: string): Promise<number> {
    const found = await this.#wholeJob(job);
    return this.#backend.ledger.write((db) => withdrawCertificate(db, found));
  }

  /** The ids of the certificates that an undo would void, for a warning beforehand. */
  async voidedByUndo(job: string, undone: Undone): Promise<string[]> {
    return voidedByUndo(this.#backend.ledger.read, await this.#job(job), undone);
  }

  /** Asks again for chosen items, and returns how many those are. */
  async retry(job: string, options?: RetryOptions): Promise<number> {
    return (await import('../jobs/retry.js')).retry(this.#backend, job, options);
  }

  /** What a retry with `outdated` would ask, reuse, cost and void. It needs no key and writes nothing. */
  async previewRetry(job: string, options: RetryOptions): Promise<RetryPreview> {
    return (await import('../jobs/retry.js')).previewRetry(
      this.#backend.ledger.read,
      await this.#wholeJob(job),
      options,
    );
  }

  /** Calls in flight finish and are recorded; no other begins. */
  async pause(job: string): Promise<void> {
    await pause(this.#backend, await this.#job(job));
  }

  /** Lifts a pause. Changing `settings` needs the job's task: `task`, or else the file that the job remembers. */
  async resume(job: string, options: ResumeOptions = {}): Promise<void> {
    await resume(this.#backend, job, options);
  }

  /** Cancels the pending items and their provider batches, and returns how many items. Results and waiting reviews stay. */
  async cancel(job: string, options?: StopOptions): Promise<number> {
    return cancel(this.#backend, job, options);
  }

  /** Removes the job's inputs, replies, results and decisions from the ledger and from Temporal, for good. */
  async purge(job: string, options?: StopOptions): Promise<void> {
    await purge(this.#backend, job, options);
  }

  /** Temporal's own client, for queries and histories. */
  temporal(): Promise<TemporalClient> {
    return this.#backend.temporal();
  }

  close(): Promise<void> {
    return this.#backend.close();
  }

  #wholeJob(name: string): Promise<Job> {
    return requireWholeJob(this.#backend, name);
  }

  #job(name: string): Promise<Job> {
    return requireJob(this.#backend.ledger.read, name);
  }
}

function nameOf(task: string | { name: string }): string {
  return typeof task === 'string' ? task : task?.name;
}
