import type { Path } from '../json.js';

/** A number as it was written, so that `1.50` can still become "1.50" and a long id loses no digit. */
export class Numeral {
  /** `run` goes on through the digits that only a comma parts from it, as in `[1,250.00]`. */
  constructor(
    readonly text: string,
    readonly run = text,
  ) {}
}

/** A value as the model wrote it, before the schema has a say in its types. */
export type Draft = null | boolean | string | Numeral | Draft[] | Map<string, Draft>;

/** Levels of nesting that a reply may have. Validators and `JSON.stringify` recurse, so there must be a limit. */
export const MAX_DEPTH = 200;

export interface Parsed {
  draft: Draft;
  /** Just past the value's last character. */
  end: number;
  repairs: string[];
  /** The first key that was given twice, with different values. */
  conflict?: Path;
}

/** Why text could not be read, and where. Not an `Error`: prose is full of brackets, and stacks are costly. */
export class Unreadable {
  constructor(
    readonly problem: string,
    readonly at: number,
  ) {}
}

export function sameDraft(a: Draft | undefined, b: Draft | undefined): boolean {
  if (a instanceof Numeral && b instanceof Numeral) return a.text === b.text;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((x, at) => sameDraft(x, b[at]));
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && [...a].every(([k, x]) => sameDraft(x, b.get(k)));
  return a === b;
}

/** What the sticky `pattern` matches at `at`. */
export function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}
