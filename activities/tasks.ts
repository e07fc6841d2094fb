import { stat } from 'node:fs/promises';
import { UsageError } from '../src/core/errors.js';
import type { Job } from '../src/ledger/jobs.js';
import { compileTask } from '../src/task/define.js';
import type { Task } from '../src/task/definition.js';
import { type LoadedTask, loadTask } from '../src/task/load.js';

/** The code that a worker has for the jobs in its ledger. */
export class Tasks {
  readonly #given: LoadedTask[] = [];
  readonly #files = new Map<string, { changedAt: number; loading: Promise<LoadedTask> }>();

  /** With `followPaths`, a job's task is read from the file that the job remembers, if it was not given. */
  constructor(readonly followPaths: boolean) {}

  add(loaded: LoadedTask): void {
    if (!this.#given.some(({ task }) => task === loaded.task)) this.#given.unshift(loaded);
  }

  given(): readonly LoadedTask[] {
    return this.#given;
  }

  named(name: string): LoadedTask | undefined {
    return this.#given.find(({ task }) => task.name === name);
  }

  /** The given task that is the very version that the job runs. */
  exactly({ taskName, taskVersion }: Job): Task | undefined {
    return this.#given.find(({ task }) => task.name === taskName && compileTask(task).version === taskVersion)?.task;
  }

  /** The job's own version if that is at hand, or else the task as it is now, so that an edit strands no review. */
  async current(job: Job): Promise<Task> {
    const given = this.exactly(job);
    if (given) return given;
    const fallback = this.named(job.taskName)?.task;
    const changedAt = this.followPaths && job.taskPath && (await stat(job.taskPath).catch(() => undefined))?.mtimeMs;
    if (job.taskPath && changedAt) return this.#read(job.taskPath, changedAt);
    if (fallback) return fallback;
    const where =
      this.followPaths && job.taskPath ? `is no longer at ${job.taskPath}` : 'is not among those of this worker';
    throw new UsageError(
      `The task "${job.taskName}" of job "${job.name}" ${where}. Put it back, or name its file with --task.`,
    );
  }

  async #read(path: string, changedAt: number): Promise<Task> {
    let file = this.#files.get(path);
    if (file?.changedAt !== changedAt) {
      file = { changedAt, loading: loadTask(path) };
      this.#files.set(path, file);
    }
    return (await file.loading).task;
  }
}
