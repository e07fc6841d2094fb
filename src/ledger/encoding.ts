// How values are stored in columns, alike in SQLite and PostgreSQL.

declare const holds: unique symbol;

/** JSON text. All users' text is stored so, because neither database keeps a NUL in a text column. */
export type Encoded<T> = string & { readonly [holds]: T };

export function encode<T>(value: T): Encoded<T> {
  return JSON.stringify(value) as Encoded<T>;
}

export function decode<T>(text: Encoded<T>): T;
export function decode<T>(text: Encoded<T> | null): T | null;
export function decode<T>(text: Encoded<T> | null): T | null {
  return text === null ? null : JSON.parse(text);
}

const MAX_SHARED = 50;
const shared = new Map<string, unknown>();

/**
 * For what is read far more often than it changes. The same text gives the same object, which nobody may change, and so
 * what has been worked out from that object is found again.
 */
export function decodeShared<T>(text: Encoded<T>): T {
  if (shared.size > MAX_SHARED) shared.clear();
  if (!shared.has(text)) shared.set(text, decode(text));
  return shared.get(text) as T;
}

export type Flag = 0 | 1;

export function flag(isSet: boolean | undefined): Flag {
  return isSet ? 1 : 0;
}
