import { errorResponse } from '../src/models/simulated/script.js';
import type { ServerResponseStep } from '../src/models/simulated/server.js';
import { Dice } from './dice.js';

export type Trouble = 'hang' | 'reset' | 'rate_limit';

/** A server that hangs, resets connections and limits the rate, for single calls and in spells. */
export class Troubles {
  calm = false;
  readonly #dice: Dice;
  #spell: Trouble[] = [];

  constructor(seed: number) {
    this.#dice = new Dice(seed, 'troubles');
  }

  next(): Trouble | undefined {
    const dice = this.#dice;
    if (this.#spell.length === 0 && dice.chance(0.04))
      this.#spell = Array(dice.pick([1, 1, 1, 1, 6])).fill(
        dice.pick(['hang', 'reset', 'reset', 'rate_limit', 'rate_limit']),
      );
    return this.calm ? undefined : this.#spell.pop();
  }
}

export async function responseTo(trouble: Trouble): Promise<ServerResponseStep> {
  if (trouble === 'hang') return new Promise(() => {});
  if (trouble === 'reset') return 'reset';
  return { ...errorResponse(429, 'rate_limit_exceeded', 'Slow down.'), headers: { 'retry-after-ms': '200' } };
}
