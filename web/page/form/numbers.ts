import { readsExactly } from '../../../src/core/exact-json.js';
import type { Json, JsonSchema, Path } from '../../../src/core/json.js';
import type { Issue } from '../../../src/core/verdict.js';
import { schemaAt, shapeOf } from './shape.js';

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/**
 * Text stays text unless a number stores just what it says: `1,250` could mean two amounts, and `00123` is not `123`.
 * With `plainOnly`, so does what may be a code, such as `+4420` or `12E45`.
 */
export function parseNumber(text: string, { plainOnly = false } = {}): Json | undefined {
  const written = text.trim();
  if (written === '') return undefined;
  return NUMBER.test(written) && !lossIn(written) && !(plainOnly && /[+e]/i.test(written)) ? Number(written) : text;
}

/** An issue for each number field whose digits a number cannot keep. The schema may not object, if it coerces. */
export function lossyNumbers(schema: unknown, value: Json, root: JsonSchema | null, path: Path = []): Issue[] {
  const shape = shapeOf(schema, value, root);
  if (typeof value === 'object' && value !== null) {
    const parts = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    return parts.flatMap(([key, part]) => lossyNumbers(schemaAt(shape, key), part, root, [...path, key]));
  }
  const written = shape.kind === 'number' && typeof value === 'string' ? value.trim() : '';
  const loss = NUMBER.test(written) && lossIn(written);
  if (!loss) return [];
  return [{ rule: 'schema', path, message: `A number cannot keep ${loss}: it would be stored as ${Number(written)}.` }];
}

function lossIn(written: string): string | undefined {
  if (/^[-+]?0\d/.test(written)) return 'leading zeros';
  return readsExactly(written) ? undefined : 'all of these digits';
}
