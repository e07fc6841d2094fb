import { existsSync } from 'node:fs';
import { JobConflict, UsageError } from '../../src/core/errors.js';
import { waysToAdopt } from '../../src/jobs/task-changed.js';
import type { Job } from '../../src/ledger/jobs/jobs.js';
import type { Task } from '../../src/task/definition.js';
import { type LoadedTask, loadTask } from '../../src/task/load.js';
import { haveChanged } from '../../src/task/sources.js';
import { isVersionOf, judgingOf } from '../../src/task/version.js';

/** The code that a worker has for the jobs in its ledger. */
export class Tasks {
  readonly #given: LoadedTask[] = [];
  readonly #files = new Map<string, Promise<LoadedTask>>();
  /** By task name: the latest set-up of a job that the given task was brought up to date for. */
  readonly #refreshes = new Map<string, { savedAt: number; done: Promise<void> }>();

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
  exactly({ taskName, taskVersion }: Job): LoadedTask | undefined {
    return this.#given.find(({ task }) => task.name === taskName && isVersionOf(task, taskVersion));
  }

  /**
   * The code that may ask and judge for a job: the job's own version, or else this throws a `UsageError`. The job's
   * file still serves after an edit that leaves the judging as it was, such as one to the prompt.
   */
  async current(job: Job): Promise<Task> {
    const { task, path } = await this.loaded(job);
    if (job.followsTask || isVersionOf(task, job.taskVersion)) return task;
    if (this.followPaths && path === job.taskPath && judgingOf(task) === job.spec.judging) return task;
    throw new JobConflict(
      `Job "${job.name}" is judged by version ${job.taskVersion} of the task "${job.taskName}", and this worker has another. Start one with that version, or move the job over:\n${waysToAdopt(job, { task, path })}`,
    );
  }

  /** The job's task in the nearest version at hand. It serves for what judges nothing, such as a webhook's address. */
  async loaded(job: Job): Promise<LoadedTask> {
    if (this.followPaths) await this.#refreshGiven(job);
    const given = this.exactly(job);
    if (given) return given;
    const fallback = this.named(job.taskName);
    if (this.followPaths && job.taskPath && existsSync(job.taskPath)) return this.#read(job.taskPath);
    if (fallback) return fallback;
    const where =
      this.followPaths && job.taskPath ? `is no longer at ${job.taskPath}` : 'is not among those of this worker';
    throw new UsageError(
      `The task "${job.taskName}" of job "${job.name}" ${where}. Put it back, or name its file with the "task" option.`,
    );
  }

  /** The task in a file, which is loaded again once it or a file that it imports has changed. */
  async #read(path: string): Promise<LoadedTask> {
    const loading = this.#files.get(path);
    const loaded = await loading?.catch(() => undefined);
    if (loaded?.sources && !(await haveChanged(loaded.sources))) return loaded;
    if (this.#files.get(path) === loading) this.#files.set(path, loadTask(path));
    return this.#files.get(path) as Promise<LoadedTask>;
  }

  /**
   * An edit alone does not change the rules of a job that is running. A recheck or a run after it does, though the
   * task's version stays the same after some edits, as to an imported class.
   */
  #refreshGiven({ savedAt, taskName }: Job): Promise<void> {
    const last = this.#refreshes.get(taskName);
    if (last && last.savedAt >= savedAt) return last.done;
    const reload = async (): Promise<void> => {
      const { path, sources } = this.named(taskName) ?? {};
      if (path && sources && existsSync(path) && (await haveChanged(sources))) this.add(await loadTask(path));
    };
    const done = reload();
    this.#refreshes.set(taskName, { savedAt, done });
    done.catch(() => this.#refreshes.delete(taskName));
    return done;
  }
}
