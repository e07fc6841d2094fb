import { z } from 'zod';
import { checkOptions, optionsObject } from '../task/options.js';

/** One attempt of a resilient function. */
export interface TraceEntry {
  readonly tool: string;
  /** From 1 within one call, counting on through the fallbacks. */
  readonly attempt: number;
  /** `skipped` means that no call was made: the circuit was open, or the service had asked for a long wait. */
  readonly status: 'success' | 'failed' | 'skipped';
  /** Which fallback it was, from 1. Absent for the function itself. */
  readonly fallback?: number;
  readonly error?: string;
  /** Milliseconds since the epoch. */
  readonly startedAt: number;
  readonly durationMs: number;
}

const tracerOptions = optionsObject({ maxEntries: z.int().positive().default(10_000) });

/** Keeps the latest attempts of any number of resilient functions: 10,000 by default. */
export class Tracer {
  readonly #maxEntries: number;
  #entries: TraceEntry[] = [];

  constructor(options: { maxEntries?: number } = {}) {
    this.#maxEntries = checkOptions(tracerOptions, options, 'Tracer').maxEntries;
  }

  /** In the order in which the attempts ended. */
  get log(): readonly TraceEntry[] {
    return this.#entries.slice(-this.#maxEntries);
  }

  record(entry: TraceEntry): void {
    if (this.#entries.push(entry) >= 2 * this.#maxEntries) this.#entries.splice(0, this.#maxEntries);
  }

  clear(): void {
    this.#entries = [];
  }
}
