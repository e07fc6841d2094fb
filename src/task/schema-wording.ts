import { typeOf } from '../core/json-schema.js';
import { clip, count } from '../core/text.js';
import type { Issue } from '../core/verdict.js';

// One wording for zod and JSON Schema. Each sentence says what is wanted, to the model and to a reviewer alike.

export function schemaIssue(path: readonly PropertyKey[], message: string): Issue {
  return { rule: 'schema', path: path.map((key) => (typeof key === 'symbol' ? String(key) : key)), message };
}

export const UNKNOWN_KEY = 'This field is not in the schema; leave it out.';

export function missing(wanted?: string): string {
  return `This required field is missing${wanted ? `; it must be ${wanted}` : ''}.`;
}

/** `wanted` completes "must be". */
export function mustBe(wanted: string, found: unknown): string {
  return found === undefined ? missing(wanted) : `Must be ${wanted}.`;
}

export function wrongType(types: readonly string[], found: unknown): string {
  if (typeof found === 'string' && /^-?\d[\d.,' ]*$/.test(found) && /number|integer/.test(types.join()))
    return `Must be ${anyOfTypes(types)}, not a string: no quotes, no thousands separator, and a point only before decimals.`;
  const named = found !== undefined && !types.includes(typeOf(found));
  return mustBe(anyOfTypes(types) + (named ? `, not ${anyOfTypes([typeOf(found)])}` : ''), found);
}

export function anyOfTypes(types: readonly string[]): string {
  const named = types.map((type) => (type === 'null' ? type : `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`));
  return [...new Set(named)].join(' or ');
}

export function anyOfValues(values: readonly unknown[]): string {
  const shown = values.map((value) => (typeof value === 'bigint' ? String(value) : JSON.stringify(value)));
  return clip(`${shown.length > 1 ? 'one of ' : ''}${shown.join(', ')}`, 3800);
}

const COMPARISONS = { '>=': 'at least', '<=': 'at most', '>': 'more than', '<': 'less than', '=': 'exactly' };
export type Comparison = keyof typeof COMPARISONS;

/** A bound on a number or, given a `unit`, on a length. */
export function outOfBounds(comparison: Comparison, limit: number | string, unit?: string): string {
  const words = COMPARISONS[comparison];
  return unit ? `Must have ${words} ${count(Number(limit), unit)}.` : `Must be ${words} ${limit}.`;
}

const FORMAT_EXAMPLES = new Map([
  ['date', '2024-01-31'],
  ['date-time', '2024-01-31T09:30:00Z'],
  ['datetime', '2024-01-31T09:30:00Z'],
  ['email', 'name@example.com'],
  ['uri', 'https://example.com/page'],
  ['url', 'https://example.com/page'],
]);

export function wrongFormat(format: string): string {
  const example = FORMAT_EXAMPLES.get(format);
  return `Must be a valid ${format}${example ? `, written like ${example}` : ''}.`;
}

export function wrongDate(): string {
  return 'Must be a valid date, written like 2024-01-31, or with a time and its offset like 2024-01-31T09:30:00Z.';
}

export function noMatch(pattern: string): string {
  return `Must match the pattern ${pattern}.`;
}

export function notMultiple(divisor: number): string {
  return `Must be a multiple of ${divisor}.`;
}

/**
 * What to say of a value that fits no branch of a union, given each branch's issues. Asking for all of them at
 * once would ask the impossible, so the nearest branch speaks: one of the value's own type, with the fewest issues.
 */
export function unionIssues(path: readonly PropertyKey[], branches: readonly Issue[][]): Issue[] {
  const entered = branches.filter((issues) => issues.every((issue) => issue.path.length > path.length));
  const [nearest] = entered.sort((a, b) => a.length - b.length);
  if (nearest?.length) return nearest;
  const wishes = [...new Set(branches.flat().map(({ message }) => message))];
  return [schemaIssue(path, wishes.join(' Or: ') || 'Must fit exactly one of the forms that the schema allows.')];
}
