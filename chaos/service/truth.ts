import { Dice } from '../dice.js';

// The work under test: the model copies the total of a row or a document, in the unit that its version of the task
// asks for. Each version refuses the other's unit, so an answer shows which version asked, and which judged.

/** Also the name of the job of single items. */
export const TASK = 'totals';
export const UNITS = ['dollars', 'euros'] as const;
export const MAX_ATTEMPTS = 3;
/** Enough for spot checks to pay at this target, which the model misses by far. */
export const SHEET_ROWS = 120;
export const MAX_ERROR = 0.3;

export type Unit = (typeof UNITS)[number];
export type Answer = { total: number; unit: Unit };

/** An item's code is `<job>/<id>`. */
export function rightTotal(code: string): number {
  return new Dice(code).between(100, 999);
}

export function otherThan(unit: Unit): Unit {
  return unit === 'dollars' ? 'euros' : 'dollars';
}

/** The model reads a smudged total one too high, which no rule catches, and a refit can learn. */
export function isSmudged(seed: number, code: string): boolean {
  return code.startsWith('sheet') && new Dice(seed, code, 'smudged').chance(0.45);
}

/** How many answers in the wrong unit the model gives before a right one. */
export function wrongAnswers(seed: number, code: string): number {
  return new Dice(seed, code).pick([...Array(12).fill(0), 1, 1, 1, MAX_ATTEMPTS]);
}

export function textOf(seed: number, code: string): string {
  return `Code ${code} owes ${rightTotal(code)} by a ${isSmudged(seed, code) ? 'smudged' : 'clear'} stamp.`;
}
