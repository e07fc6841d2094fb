/**
 * Work that belongs to the worker, not to the activity that asked for it. When an activity ends first (it
 * answered the rest of its batch, timed out, or its lane rolled over), the next one joins the same work.
 */
export class Flights {
  readonly #flying = new Map<string, Promise<unknown>>();

  has(key: string): boolean {
    return this.#flying.has(key);
  }

  join<T>(key: string, start: () => Promise<T>): Promise<T> {
    let flight = this.#flying.get(key) as Promise<T> | undefined;
    if (!flight) {
      flight = start().finally(() => this.#flying.delete(key));
      this.#flying.set(key, flight);
    }
    return flight;
  }

  async drain(): Promise<void> {
    while (this.#flying.size > 0) await Promise.allSettled(this.#flying.values());
  }
}
