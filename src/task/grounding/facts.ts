import { type Json, leaves, type Path } from '../../core/json.js';

/** A part of a value that can be looked up in a text. */
export type Fact = string | number;

/** The strings and numbers in a value, with the dates and big integers that a schema's transforms made. */
export function factsOf(value: unknown): [Path, Fact][] {
  const text = JSON.stringify(value ?? null, (_key, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  return [...leaves(JSON.parse(text) as Json)].filter(
    (leaf): leaf is [Path, Fact] =>
      typeof leaf[1] === 'number' || (typeof leaf[1] === 'string' && leaf[1].trim() !== ''),
  );
}
