import { addToGroup } from '../../core/lists.js';
import { matchesIn } from '../../core/matches.js';
import { readingsOf } from '../../core/numbers.js';
import { HAN_NUMBER, hanValue, isDigit } from './digits.js';
import type { Range } from './ranges.js';

const DIGITS = /(?:(?<![\p{L}\d.,])\.)?\d+(?:[.,'’]\d+){0,12}/gu;
const SPACED_DIGITS = /(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,6}(?:[.,]\d+)?(?!\d)/g;
const HAN_NUMBERS = new RegExp(`(?<!\\d)${HAN_NUMBER}`, 'g');
const MINUS_BEFORE = /(?<![\d-])[-−–△▲] ?(?:\p{Sc}|[A-Z]{2,3})? ?$/u;
/** At the start of a number: it is one side of a colon, or the first, second or third part of a date. */
const IN_TIME_OR_DATE = /(?<=\d:)|\.?\d+:\d|\.?\d+([/-])\d{1,5}\1\d|(?<=\d([/-]))\.?\d+\2\d|(?<=\d\3\d{1,5}([/-]))/y;

/** The whole text is indexed once this many numbers have been looked for. */
const SCANS_PER_INDEX = 4;

/** Finds numbers by their value, without a sign. `text` is `original` with its digits in ASCII. */
export class NumberIndex {
  #scans = 0;
  #all?: Map<number, Range[]>;

  constructor(
    private readonly text: string,
    private readonly original: string,
  ) {}

  findAll(wanted: number): Range[] {
    const digits = digitsOf(wanted);
    if (digits && this.#scans++ < SCANS_PER_INDEX) {
      const found: Range[] = [];
      this.#read(linesWith(digits, this.text), (number, range) => number === wanted && found.push(range));
      return found;
    }
    if (!this.#all) {
      const all = new Map<number, Range[]>();
      this.#read([{ start: 0, end: this.text.length }], (number, range) => addToGroup(all, number, range));
      this.#all = all;
    }
    return this.#all.get(wanted) ?? [];
  }

  /** The numbers in digits that stand in these stretches, and all those in Chinese, Japanese or Korean. */
  #read(stretches: Range[], onNumber: (number: number, range: Range) => unknown): void {
    const { text, original } = this;
    const add = (digits: string, start: number, readings = readingsOf(digits)): void => {
      for (const number of readings) onNumber(number, { start, end: start + digits.length });
    };
    for (const stretch of stretches)
      for (const pattern of [DIGITS, SPACED_DIGITS])
        for (const { 0: digits, index } of matchesIn(text.slice(stretch.start, stretch.end), pattern)) {
          const [start, end] = [stretch.start + index, stretch.start + index + digits.length];
          if (isPartOfCode(text, start, end)) continue;
          const readings = readingsOf(digits);
          add(digits, start, readings);
          const mayBeList = digits.includes(',') && (readings.length === 0 || /\d，/.test(original.slice(start, end)));
          if (mayBeList) for (const item of digits.matchAll(/[^,]+/g)) add(item[0], start + item.index);
        }
    for (const { 0: numeral, index } of matchesIn(text, HAN_NUMBERS)) add(numeral, index, [hanValue(numeral)]);
  }
}

/** What every way to write a number has in it: its last group of thousands, and its decimals after any mark. */
interface Digits {
  whole: string;
  decimals: string;
}

function digitsOf(number: number): Digits | undefined {
  const [, whole, decimals = ''] = /^\d*?(\d{1,3})(?:\.(\d+))?$/.exec(String(number)) ?? [];
  // The zero of 0.5 may be left out.
  return whole === undefined ? undefined : { whole: number < 1 && decimals ? '' : whole, decimals };
}

function linesWith({ whole, decimals }: Digits, text: string): Range[] {
  const lines: Range[] = [];
  const sought = whole || decimals;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + 1)) {
    const mark = at + whole.length;
    if (whole && (isDigit(text, mark) || !text.startsWith(decimals, mark + 1))) continue;
    const end = text.indexOf('\n', at) + 1 || text.length;
    lines.push({ start: text.lastIndexOf('\n', at) + 1, end });
    at = end - 1;
  }
  return lines;
}

/** Whether the number at `range` is marked as negative. */
export function isNegative(text: string, { start, end }: Range): boolean {
  const [before, after] = [text.slice(Math.max(0, start - 8), start), text.slice(end, end + 2)];
  return MINUS_BEFORE.test(before) || /^-(?!\w)/.test(after) || (after.startsWith(')') && /\(\p{Sc}?$/u.test(before));
}

/** The small numbers in 12/02/2018 and 08:30, and those of entities, would vouch for nearly any small amount. */
function isPartOfCode(text: string, start: number, end: number): boolean {
  if (text[end] === ';' && text.startsWith('&#', start - 2)) return true;
  IN_TIME_OR_DATE.lastIndex = start;
  return end - start <= 2 && IN_TIME_OR_DATE.test(text);
}
