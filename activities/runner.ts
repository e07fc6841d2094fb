import type { Item } from '../src/ledger/items.js';
import { holdsLoneItems, type Job } from '../src/ledger/jobs.js';
import type { Ledger } from '../src/ledger/ledger.js';
import { bookPace } from '../src/ledger/paces.js';
import { Dispatcher } from '../src/models/dispatch.js';
import type { Model } from '../src/models/model.js';
import { compileTask } from '../src/task/define.js';
import type { ModelTask, Task } from '../src/task/definition.js';
import { protectionOf, resolveRoutes } from '../src/task/model-task.js';
import { applySettings, mergeSettings } from '../src/task/settings.js';
import type { Listener } from './events.js';
import type { Journal } from './journal.js';

/** Ends a call's wait. `stopped` goes to the workflow as it is; null has the workflow ask again, maybe elsewhere. */
export class Halt extends Error {
  constructor(readonly answer: 'stopped' | null) {
    super('The call was called off before it began.');
  }
}

/** The task's own code threw, as opposed to the ledger or a provider. */
export class TaskThrew extends Error {
  constructor(
    readonly thrower: string,
    cause: unknown,
  ) {
    super(`${thrower} threw.`, { cause });
  }
}

/** One job's live parts in one worker, for as long as its task and settings stay the same. */
export class Runner {
  /** The task under the job's settings. */
  readonly task: Task;
  readonly version: string;
  readonly dispatcher: Dispatcher;
  readonly #routes = new Map<string, Promise<Model[][]>>();
  readonly #waits = { lane: new AbortController(), lone: new AbortController() };

  constructor(
    readonly job: Job,
    readonly source: Task,
    readonly journal: Journal,
    ledger: Ledger,
    private readonly emit: Listener,
  ) {
    this.task = applySettings(source, job.settings);
    this.version = compileTask(source).version;
    this.dispatcher = new Dispatcher({
      ...protectionOf(this.task),
      book: (name, costMs) => ledger.write((db) => bookPace(db, name, costMs)),
      onTrouble: (message) => emit({ type: 'trouble', job: job.name, message }),
    });
  }

  serves(job: Job, source: Task): boolean {
    return source === this.source && JSON.stringify(job.settings) === JSON.stringify(this.job.settings);
  }

  /** For each model, that model and its stand-ins. An item that was retried with another model has its own. */
  routes(overrides: Item['overrides']): Promise<Model[][]> {
    const key = JSON.stringify(overrides);
    let routes = this.#routes.get(key);
    if (!routes) {
      routes = resolveRoutes(
        applySettings(this.source, mergeSettings(this.source, this.job.settings, overrides ?? {})) as ModelTask,
        { onWarning: (message) => this.emit({ type: 'warning', message }) },
      );
      this.#routes.set(key, routes);
    }
    return routes;
  }

  signal(lone: boolean): AbortSignal {
    return this.#waits[lone ? 'lone' : 'lane'].signal;
  }

  /** Calls off the calls that wait their turn, as far as the job's pause concerns them. */
  heed(job: Pick<Job, 'pause'> | undefined): void {
    if (job && !job.pause) return;
    const holdsAll = !job?.pause || holdsLoneItems(job.pause);
    for (const kind of holdsAll ? (['lane', 'lone'] as const) : (['lane'] as const)) {
      this.#waits[kind].abort(new Halt('stopped'));
      this.#waits[kind] = new AbortController();
    }
  }

  /** Begins no more calls. Those in flight go on. */
  retire(): void {
    for (const waits of Object.values(this.#waits)) waits.abort(new Halt(null));
  }
}
