import { z } from 'zod';
import type { $ZodType } from 'zod/v4/core';
import { isRecord, type Path } from '../core/json.js';
import { type Shape, typeOf } from '../core/json-schema.js';
import { isPlainNumber } from '../core/reading/numerals.js';
import type { Issue } from '../core/verdict.js';
import * as say from './schema-wording.js';

// z.coerce calls JavaScript's own `Date`, `Number`, `Boolean` or `String`, which make something of anything: null is
// 1970, "Phase 2" is 2001, "" is 0 and "false" is true.

/** A time with no offset is left out, as it would be read in the zone of whichever machine checks it. */
const isoDate = z.union([
  z.iso.date(),
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);

/** For each type, the values that have one meaning as that type. */
const COERCIBLE: Record<string, (value: unknown) => boolean> = {
  date: (value) => value instanceof Date || isoDate.safeParse(value).success,
  number: (value) => typeof value === 'number' || (typeof value === 'string' && isPlainNumber(value)),
  boolean: (value) => typeof value === 'boolean' || value === 'true',
  string: (value) => ['string', 'number', 'boolean'].includes(typeof value),
  bigint: (value) =>
    typeof value === 'bigint' || Number.isSafeInteger(value) || (typeof value === 'string' && /^-?\d+$/.test(value)),
};

/** The keys of a definition that hold the schemas of its parts. A record's keys are always text, so they are not here. */
const PARTS = [
  'element',
  'items',
  'rest',
  'options',
  'left',
  'right',
  'valueType',
  'innerType',
  'catchall',
  'in',
  'out',
];

type Definition = Record<string, unknown> & { type: string };
type Node = { _zod: { def: Definition; constr: new (def: Definition) => Node } };

/** A copy of `schema` in which each coercion takes only values that have one meaning. */
export function withStrictCoercion<Schema extends $ZodType>(schema: Schema): Schema {
  const copies = new Map<unknown, unknown>();

  function copy(part: unknown): unknown {
    if (Array.isArray(part)) return part.map(copy);
    if (!isRecord(part) || !isRecord(part._zod)) return part;
    if (!copies.has(part)) copies.set(part, rebuild(part as Node));
    return copies.get(part);
  }

  function rebuild(node: Node): unknown {
    const { def, constr } = node._zod;
    if (def.coerce) return z.pipe(coercibleTo(def.type), node as unknown as z.ZodType);
    // By descriptors, since a default may be a getter that gives a new value each time. zod's caches stay behind.
    const own = Object.entries(Object.getOwnPropertyDescriptors(def)).filter(([key]) => !key.startsWith('_'));
    const copied: Definition = Object.defineProperties({ type: def.type }, Object.fromEntries(own));
    const set = (key: string, value: unknown): unknown => Object.defineProperty(copied, key, { value });
    for (const key of PARTS) if (def[key] && !(key === 'out' && vetsItsInput(def))) set(key, copy(def[key]));
    // Fields and lazy schemas are copied when they are first read, because they may lead back to this one.
    if (def.type === 'lazy') set('getter', () => copy((def.getter as () => unknown)()));
    if (isRecord(def.shape)) {
      const lazily = Object.entries(def.shape).map(([key, field]) => [
        key,
        { enumerable: true, get: () => copy(field) },
      ]);
      set('shape', Object.defineProperties({}, Object.fromEntries(lazily)));
    }
    return new constr(copied);
  }

  return copy(schema) as Schema;
}

/** Whether a pipe's first half says what may be coerced, as `z.iso.datetime({ local: true })` or a transform does. */
function vetsItsInput(pipe: Definition): boolean {
  const { type, format, checks = [] } = (pipe.in as Node)._zod.def;
  const hasFormat = format || (checks as Node[]).some(({ _zod }) => _zod.def.format || _zod.def.check === 'custom');
  return type === 'string' ? Boolean(hasFormat) : !['transform', 'any', 'unknown'].includes(type);
}

function coercibleTo(type: string): z.ZodType {
  const wording = (value: unknown): string => {
    if (type === 'date' && value !== undefined) return say.wrongDate();
    if (type === 'bigint') return say.mustBe('an integer, as a string of digits', value);
    return say.wrongType([type], value);
  };
  return z.custom(COERCIBLE[type], { error: ({ input }) => wording(input) });
}

/**
 * For another library's schema, whose coercions cannot be seen: the parts of an answer that lack the type, or the form
 * of date, that the model was asked for.
 */
export function mistypedParts(value: unknown, shape: Shape, path: Path = []): Issue[] {
  const { branches } = shape;
  if (!shape.admits(typeOf(value)))
    return [say.schemaIssue(path, say.wrongType([...new Set(branches.map(({ type }) => String(type)))], value))];
  if (Array.isArray(value)) return value.flatMap((item, at) => mistypedParts(item, shape.at(at), [...path, at]));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, part]) => mistypedParts(part, shape.at(key), [...path, key]));
  const strings = typeof value === 'string' ? branches.filter(({ type = 'string' }) => type === 'string') : [];
  const wantsDate = strings.length > 0 && strings.every(({ format }) => format === 'date' || format === 'date-time');
  const isDate = (): boolean => z.union([isoDate, z.iso.datetime({ local: true })]).safeParse(value).success;
  return wantsDate && !isDate() ? [say.schemaIssue(path, say.wrongDate())] : [];
}
