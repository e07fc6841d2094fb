/**
 * Work that belongs to the worker, not to the activity that asked for it. When an activity ends first (it
 * answered the rest of its batch, timed out, or its lane rolled over), the next one joins the same work.
 */
export class RunningSteps {
  readonly #running = new Map<string, Promise<unknown>>();

  has(key: string): boolean {
    return this.#running.has(key);
  }

  join<T>(key: string, start: () => Promise<T>): Promise<T> {
    let step = this.#running.get(key) as Promise<T> | undefined;
    if (!step) {
      step = start().finally(() => this.#running.delete(key));
      this.#running.set(key, step);
    }
    return step;
  }

  async drain(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running.values());
  }
}
