import { isRecord, type Json } from './json.js';

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"\s*:?|-?\d[\d.e+-]*/gi;

/** Whether a number written in decimal survives being read: 9007199254740993 does not. */
export function readsExactly(written: string): boolean {
  const significant = (text: string): string => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  const number = Number(written);
  return Number.isFinite(number) && significant(written) === significant(String(number));
}

/**
 * `JSON.parse` for what a person wrote. It throws a `SyntaxError` where that would round a number or drop a repeated key.
 * `roundFractions` is for programs, some of which print 47.6 as 47.600000000000001.
 */
export function parseExactJson(text: string, { roundFractions = false } = {}): Json {
  let keysRead = 0;
  const value: Json = JSON.parse(text, (_key, part: unknown) => {
    if (isRecord(part)) keysRead += Object.keys(part).length;
    return part;
  });
  const tokens = text.match(STRING_OR_NUMBER) ?? [];
  const rounded = tokens.find(
    (token) => !token.startsWith('"') && !readsExactly(token) && !(roundFractions && token.includes('.')),
  );
  if (rounded) throw new SyntaxError(`${rounded} would be stored as ${Number(rounded)}. To keep it, write it as text`);
  if (tokens.filter((token) => token.endsWith(':')).length > keysRead)
    throw new SyntaxError('A key occurs twice in one object, and only the last would be stored');
  return value;
}
