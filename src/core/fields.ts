// A field names places in a value, such as `total` or `lines[].price`.
import type { Path } from './json.js';

/** `lines[].price` as `['lines', '*', 'price']`. */
export function stepsOf(field: string): string[] {
  return field
    .replaceAll('[]', '.*')
    .split(/[.[\]]/)
    .filter(Boolean);
}

/** A field covers all that lies beneath it. */
export function covers(steps: readonly string[], path: Path): boolean {
  return steps.length <= path.length && steps.every((step, at) => step === '*' || step === String(path[at]));
}
