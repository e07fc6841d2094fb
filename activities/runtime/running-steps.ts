import { AsyncResource } from 'node:async_hooks';

export interface Step<T> {
  result: Promise<T>;
  /** By `performance.now()`. */
  startedAt: number;
}

export function finishedStep<T>(result: T): Step<T> {
  return { result: Promise.resolve(result), startedAt: performance.now() };
}

/**
 * Work that belongs to the worker, not to the activity that asked for it. When an activity ends first (it
 * answered the rest of its group, timed out, or its lane rolled over), the next one joins the same work.
 */
export class RunningSteps {
  readonly #running = new Map<string, Step<unknown>>();
  /** A socket or a timer made in an activity's context would keep that activity's whole poller in memory. */
  readonly #context = new AsyncResource('amends.step');

  has(key: string): boolean {
    return this.#running.has(key);
  }

  join<T>(key: string, start: () => Promise<T>): Step<T> {
    let step = this.#running.get(key);
    if (!step) {
      const result = this.#context.runInAsyncScope(start).finally(() => this.#running.delete(key));
      step = { result, startedAt: performance.now() };
      this.#running.set(key, step);
    }
    return step as Step<T>;
  }

  async drain(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(Array.from(this.#running.values(), ({ result }) => result));
  }
}
