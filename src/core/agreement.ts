import { dateKeysOf } from './dates.js';
import { cellOf } from './item.js';
import { isRecord, type Json, type JsonObject } from './json.js';
import { readingsOf } from './numbers.js';

/** Whether two answers say the same. Neither is the reference, so a field that only one of them fills is a difference. */
export function sameAnswer(a: Json | undefined, b: Json | undefined): boolean {
  return agrees(a, b) && agrees(b, a);
}

/** Whether there is an answer, and it agrees with the gold in every field that the gold has. */
export function isRight(gold: Json, answer: Json): boolean {
  return answer !== null && agrees(gold, answer);
}

/**
 * Whether an answer says the same as the gold, which is often text where the answer is typed. Case, spacing and the
 * way an amount or a date is written do not count. Nor do fields that the gold lacks.
 */
export function agrees(gold: Json | undefined, answer: Json | undefined): boolean {
  if (isBlank(gold) || isBlank(answer)) return isBlank(gold) && isBlank(answer);
  if (Array.isArray(gold))
    return Array.isArray(answer) && gold.length === answer.length && gold.every((each, at) => agrees(each, answer[at]));
  if (isRecord(gold)) return Object.entries(gold).every(([name, each]) => agrees(each, fieldOf(answer, name)));
  if (typeof answer === 'object') return false;

  const [a = '', b = ''] = [gold, answer].map((each) => String(each).normalize('NFKC').trim().replace(/\s+/g, ' '));
  if (a.toLowerCase() === b.toLowerCase()) return true;
  // Two strings of bare digits are codes, in which a leading zero counts.
  const areAmounts = typeof gold === 'number' || typeof answer === 'number' || /\d\.\d/.test(`${a} ${b}`);
  const units = new Set([a, b].map((text) => text.replace(/[-\d.,' ]/g, '')).filter(Boolean));
  const [amounts, others] = [amountsOf(gold, a), amountsOf(answer, b)];
  if (areAmounts && units.size < 2 && amounts.some((amount) => others.includes(amount))) return true;
  if (![a, b].some((text) => /^\d{4}-\d\d-\d\d$/.test(text))) return false;
  const dates = dateKeysOf(b);
  return dateKeysOf(a).some((date) => dates.includes(date));
}

const AMOUNT = /^(-?)(?:\p{Sc}|[A-Z]{2,3})? ?(-?)(\d[\d.,' ]*?|\.\d+) ?(?:\p{Sc}|[A-Z]{3})?$/u;

function amountsOf(value: Json | undefined, text: string): number[] {
  if (typeof value === 'number') return [value];
  const [, minus, laterMinus, digits] = AMOUNT.exec(text) ?? [];
  // "1.250" may be a thousand and more, but an answer that says so is likelier wrong than German.
  return digits
    ? readingsOf(digits)
        .slice(0, 1)
        .map((amount) => (minus || laterMinus ? -amount : amount))
    : [];
}

/** Each field of a value, with its path. A list is one field. */
export function* fieldsOf(value: Json, path: string[] = []): Generator<[string[], Json]> {
  if (!isRecord(value)) yield [path, value];
  else for (const [name, part] of Object.entries(value)) yield* fieldsOf(part, [...path, name]);
}

export function fieldOf(value: Json | undefined, name: string): Json {
  return (isRecord(value) ? cellOf(value as JsonObject, name) : null) ?? null;
}

export function isBlank(value: Json | undefined): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}
