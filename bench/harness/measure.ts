import type { Scope } from './scope.js';

export type Target = { atLeast: number } | { atMost: number } | { under: number };

/** One number from one repeat. A ratio is taken within the repeat, and the report gives the median over repeats. */
export interface Figure {
  label: string;
  value: number;
  unit: string;
  /** A figure without one is listed among the raw figures only. */
  target?: Target;
}

export interface Measure {
  /** True for one that is too long to repeat, or that does not depend on the machine's speed. */
  once?: boolean;
  /** Fails early if something is missing. */
  prepare?(scope: Scope): Promise<unknown>;
  /** For the report: what the figures rest on. */
  note?(): string;
  /** `quick` asks for a load that only shows that the measure works. */
  run(scope: Scope, quick: boolean): Promise<Figure[]>;
}
