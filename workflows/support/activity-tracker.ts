import { condition } from '@temporalio/workflow';

/** The activities that a workflow has under way, so that it can let them end before it does. */
export class ActivityTracker {
  #underWay = 0;
  #halted = false;

  /** Once halted, this starts nothing and never resolves. */
  start<T>(activity: () => Promise<T>): Promise<T> {
    if (this.#halted) return new Promise(() => {});
    const ended = (): number => this.#underWay--;
    const result = activity();
    this.#underWay++;
    result.then(ended, ended);
    return result;
  }

  /** Resolves when no activity is under way, or after `timeoutMs`. */
  async halt(timeoutMs: number): Promise<void> {
    this.#halted = true;
    await condition(() => this.#underWay === 0, timeoutMs);
  }
}
