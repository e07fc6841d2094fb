export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** A JSON Schema document. */
export type JsonSchema = { [keyword: string]: unknown };

/** The way from a value's root to one of its parts. Empty for the value as a whole. */
export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For spreading options over others, where one that is undefined must not hide the one beneath it. */
export function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

/** `['lines', 0, 'price']` as `lines[0].price`. */
export function formatPath(path: Path): string {
  return path.map((key, at) => (typeof key === 'number' ? `[${key}]` : at === 0 ? key : `.${key}`)).join('');
}

/** Whether `path` is `outer`, or leads to a part of it. */
export function isWithin(path: Path, outer: Path): boolean {
  return outer.every((key, at) => key === path[at]);
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as Record<string | number, unknown>)[key];
  }
  return value;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  // A replacer takes four times as long, and most rows are hashed as lists of plain cells.
  if (hasNoKeys(value)) return JSON.stringify(value);
  return JSON.stringify(value, (_key, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

function hasNoKeys(value: unknown): boolean {
  return Array.isArray(value) ? value.every(hasNoKeys) : typeof value !== 'object' || value === null;
}

/** Throws an error that names the path of the first part that would not survive a trip through JSON. */
export function assertJson(value: unknown, name: string, { allowDates = false } = {}): asserts value is Json {
  const ancestors = new Set<unknown>();
  const visit = (part: unknown, path: Path): void => {
    if (allowDates && part instanceof Date) return;
    const problem = ancestors.has(part) ? 'a circular reference' : describeNonJson(part);
    if (problem) throw new TypeError(`${formatPath(path)} is ${problem}. A durable ${name} must be JSON.`);
    if (typeof part !== 'object' || part === null) return;
    ancestors.add(part);
    const children = Array.isArray(part) ? part.entries() : Object.entries(part).filter(([, v]) => v !== undefined);
    for (const [key, child] of children) visit(child, [...path, key]);
    ancestors.delete(part);
  };
  visit(value, [name]);
}

function describeNonJson(value: unknown): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value !== 'object') return value === undefined ? 'undefined' : `a ${typeof value}`;
  const kind = Object.getPrototypeOf(value)?.constructor?.name;
  return Array.isArray(value) || kind === undefined || kind === 'Object' ? undefined : `an instance of ${kind}`;
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
