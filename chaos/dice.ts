import { createHash } from 'node:crypto';

/** Random draws that depend only on their labels, so that one part's timing does not change another's draws. */
export class Dice {
  readonly #name: string;
  #rolls = 0;

  constructor(...labels: (string | number)[]) {
    this.#name = JSON.stringify(labels);
  }

  /** From 0 up to, but not including, 1. */
  roll(): number {
    return (
      createHash('sha256')
        .update(`${this.#name}${this.#rolls++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  chance(share: number): boolean {
    return this.roll() < share;
  }

  /** A whole number; both ends are possible. */
  between(low: number, high: number): number {
    return low + Math.floor(this.roll() * (high - low + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }

  shuffled<T>(choices: readonly T[]): T[] {
    const left = [...choices];
    return choices.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
