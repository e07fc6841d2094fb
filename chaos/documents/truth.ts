import { Dice } from '../dice.js';

// The jobs under test: a document lists amounts under codes, and is long enough to be asked about in parts.

export const ROWS = 1500;
/** Only a sample is run, and the rest cancelled. They make loading and cancelling long enough to strike. */
export const SAMPLE = 8;
export const MAX_ERROR = 0.15;
const ENTRIES = 2;

export type Entry = { code: string; amount: number };

export function trueEntries(job: string, id: string): Entry[] {
  return Array.from({ length: ENTRIES }, (_, at) => ({ code: `${job}/${id}/${at}`, amount: Number(id) * 10 + at }));
}

export function textOf(job: string, id: string): string {
  const filler = 'Nothing else is owed under this clause. '.repeat(5);
  return trueEntries(job, id)
    .map(({ code, amount }) => `Code ${code} owes ${amount}. ${filler}`)
    .join('\n\n');
}

export function entriesIn(text: string): Entry[] {
  return Array.from(text.matchAll(/Code (\S+) owes (\d+)/g), ([, code = '', amount]) => ({
    code,
    amount: Number(amount),
  }));
}

/** A `slip` breaks the schema at the first attempt. A `silent` fault is an amount one too high, which no rule catches. */
export function faultAt(seed: number, code: string): 'slip' | 'silent' | 'none' {
  return new Dice(seed, code).pick(['none', 'none', 'slip', 'silent'] as const);
}
