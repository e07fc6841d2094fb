import type { Plan } from './plan.js';

/** A job's unchecked values are known by their rank: 0 is the most confident. */
export interface Drawing {
  /** For each rank, the index of its value among those that were given. */
  order: Uint32Array;
  /** The ranks of the sample, as they were drawn. Each stage takes the first so many. */
  sample: Uint32Array;
}

/** Ranks the values and draws the sample. A value with no confidence ranks last. */
export function draw(plan: Plan, confidences: readonly (number | null)[], seed: number): Drawing {
  const random = seededRandom(seed);
  const order = rankByConfidence(confidences, random);
  return { order, sample: shuffled(order.length, random).slice(0, plan.stages.at(-1)?.size ?? 0) };
}

/** Ties are broken at random, since stated confidences tie heavily and a file's order is not random. */
export function rankByConfidence(confidences: readonly (number | null)[], random: () => number): Uint32Array {
  const keys = Float64Array.from(confidences, (confidence) => confidence ?? -1);
  return shuffled(keys.length, random).sort((a, b) => (keys[b] as number) - (keys[a] as number));
}

function shuffled(length: number, random: () => number): Uint32Array {
  const indexes = new Uint32Array(length);
  for (let at = 0; at < length; at++) {
    const other = Math.floor(random() * (at + 1));
    indexes[at] = indexes[other] as number;
    indexes[other] = at;
  }
  return indexes;
}

/** Numbers from 0 to below 1 that depend on the seed alone: a counter through MurmurHash3's finalizer. */
export function seededRandom(seed: number): () => number {
  let counter = mix(seed);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    return (mix(counter) >>> 0) / 2 ** 32;
  };
}

function mix(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}
