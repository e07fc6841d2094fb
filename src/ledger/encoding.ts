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

export type Flag = 0 | 1;

export function flag(isSet: boolean | undefined): Flag {
  return isSet ? 1 : 0;
}
