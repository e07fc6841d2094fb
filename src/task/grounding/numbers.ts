import { readingsOf } from '../../core/numbers.js';
import type { Range } from './words.js';

const DIGITS = /(?:(?<![\p{L}\d.,])\.)?\d+(?:[.,'’]\d+){0,12}/gu;
const SPACED_DIGITS = /(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f]\d{3}){1,6}(?:[.,]\d+)?(?!\d)/g;
const MINUS_BEFORE = /(?<![\d-])[-−–] ?(?:\p{Sc}|[A-Z]{2,3})? ?$/u;

/** Where each number first stands. A negative one is there without its sign too, as a discount is often asked for. */
export function indexNumbers(text: string): Map<number, Range> {
  const places = new Map<number, Range>();
  const add = (digits: string, start: number): void => {
    const end = start + digits.length;
    const negative = isNegative(text.slice(Math.max(0, start - 8), start), text.slice(end, end + 2));
    for (const number of readingsOf(digits)) {
      if (!places.has(number)) places.set(number, { start, end });
      if (negative && !places.has(-number)) places.set(-number, { start, end });
    }
  };
  for (const pattern of [DIGITS, SPACED_DIGITS])
    for (const { 0: digits, index } of text.matchAll(pattern)) {
      if (isPartOfCode(text, index, index + digits.length)) continue;
      add(digits, index);
      if (digits.includes(',') && readingsOf(digits).length === 0)
        for (const item of digits.matchAll(/[^,]+/g)) add(item[0], index + item.index);
    }
  return places;
}

function isNegative(before: string, after: string): boolean {
  return MINUS_BEFORE.test(before) || /^-(?!\w)/.test(after) || (after.startsWith(')') && /\(\p{Sc}?$/u.test(before));
}

/** The small numbers in 12/02/2018 and 08:30 would vouch for nearly any small amount. */
function isPartOfCode(text: string, start: number, end: number): boolean {
  if (end - start > 2) return false;
  const around = `${text.slice(Math.max(0, start - 8), start)}#${text.slice(end, end + 8)}`;
  return /\d:#|#:\d|#([/-])\d+\1\d|\d([/-])#\2\d|\d([/-])\d+\3#/.test(around);
}
