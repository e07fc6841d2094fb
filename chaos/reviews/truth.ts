import { Dice } from '../dice.js';

// The job under test: the model copies a row's total.

export const JOB = 'chaos';
export const MAX_ATTEMPTS = 3;

export type Answer = { mark: string; total: number };

export function rightTotal(id: string): number {
  return Number(id) * 7;
}

/** How many wrong answers the model gives in a round before a right one. A later round is known by its hint. */
export function wrongAnswers(seed: number, id: string, hint = ''): number {
  return new Dice(seed, id, hint).pick([0, 0, 0, 0, 0, 1, 1, 2, MAX_ATTEMPTS]);
}
