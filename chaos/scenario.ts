import { Dice } from './dice.js';

// The job under test: the model copies a row's total, and signs each reply with a mark that no other has.

export const JOB = 'chaos';
export const MAX_ATTEMPTS = 3;
export const CONCURRENCY = 8;
export const CALL_TIMEOUT_MS = 4000;

export const MAX_OUTPUT_TOKENS = 100;
export const REPLY_TOKENS = 60;
export const PRICES = { input: 0, output: 100 };
export const REPLY_USD = (REPLY_TOKENS * PRICES.output) / 1e6;

export type Answer = { mark: string; total: number };

export function rightTotal(id: string): number {
  return Number(id) * 7;
}

/** How many wrong answers the model gives in a round before a right one. A later round is known by its hint. */
export function wrongAnswers(seed: number, id: string, hint = ''): number {
  return new Dice(seed, id, hint).pick([0, 0, 0, 0, 0, 1, 1, 2, MAX_ATTEMPTS]);
}

export function marksIn(text: string): string[] {
  return text.match(/mark-\d+/g) ?? [];
}
