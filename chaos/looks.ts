/** After so many, a fault waits for the work to end. On a busy machine it would otherwise be cut short for ever. */
const MOST = 20;

/** Work that makes no calls, such as a load, counts for the faults' cues by how often it is seen under way. */
export class Looks {
  steps = 0;
  readonly #byWork = new Map<string, number>();

  see(work: string): void {
    const looks = (this.#byWork.get(work) ?? 0) + 1;
    this.#byWork.set(work, looks);
    if (looks <= MOST) this.steps++;
  }
}
