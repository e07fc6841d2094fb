import { matchAt, Unreadable } from './draft.js';

export const CLOSING_QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", '“': '”' };

const AFTER_STRING = /\s*(?:$|[,}\]]|\/[/*]|```)|\s+["'#]|[ \t\r]*\n\s*\w+\s*:/y;
const SWALLOWED_KEY = /["',\n][ \t]*["'][\w -]{1,80}["'][ \t]*:/;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const ESCAPE = /\\(u[\da-fA-F]{4}|[\s\S])/g;
const ESCAPED = new Map(
  Object.entries({ b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', '/': '/' }),
);

/** Reads the string whose opening quote is at `start`, adding to `repairs`. Throws `Unreadable`. */
export function readString(
  text: string,
  start: number,
  role: 'key' | 'value',
  repairs: Set<string>,
): { value: string; end: number } {
  const opening = text.charAt(start);
  const { close, hasBareQuotes } = findClose(text, start + 1, CLOSING_QUOTES[opening] ?? opening, role);
  const body = text.slice(start + 1, close);
  if (hasBareQuotes && SWALLOWED_KEY.test(body)) throw new Unreadable('a string has no clear end', close);

  if (opening !== '"') repairs.add('read other quote marks as double quotes');
  if (hasBareQuotes) repairs.add('escaped quotes inside a string');
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that JSON wants escaped
  if (/[\0-\x1f]/.test(body)) repairs.add('escaped line breaks inside a string');
  return { value: body.includes('\\') ? decode(body, close, repairs) : body, end: close + 1 };
}

/** A bare quote belongs to the text only where it is one of a pair, an apostrophe or an inch mark. */
function findClose(
  text: string,
  from: number,
  quote: string,
  role: 'key' | 'value',
): { close: number; hasBareQuotes: boolean } {
  let hasBareQuotes = false;
  let inPair = false;
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === quote) {
      if (inPair) {
        inPair = false;
        continue;
      }
      if (role === 'key' || matchAt(AFTER_STRING, text, at + 1) !== undefined) return { close: at, hasBareQuotes };
      const [before, after] = [text.charAt(at - 1), text.charAt(at + 1)];
      const standsAlone = quote === "'" ? WORD_CHARACTER.test(before) && WORD_CHARACTER.test(after) : /\d/.test(before);
      inPair = !standsAlone && !WORD_CHARACTER.test(before) && /\S/.test(after);
      if (!standsAlone && !inPair) return { close: at, hasBareQuotes };
      hasBareQuotes = true;
    }
  }
  throw new Unreadable('a string is not closed', text.length);
}

/**
 * A backslash that starts no escape is kept, as in LaTeX or a Windows path. It also shows that the writer does not
 * escape backslashes, so `\frac` and `\temp` in the same string are text. Only `\new` could be either.
 */
function decode(body: string, end: number, repairs: Set<string>): string {
  const isEscape = (code: string): boolean => code.length > 1 || ESCAPED.has(code) || code === "'";
  const literal = [...body.matchAll(ESCAPE)].some(([, code = '']) => !isEscape(code));
  if (literal) repairs.add('kept backslashes that start no escape');

  return body.replace(ESCAPE, (whole, code: string, at: number) => {
    if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    if (code === "'") {
      repairs.add('removed a backslash before an apostrophe');
      return code;
    }
    if (!literal || !/^[bfnrt][a-z]/.test(body.slice(at + 1, at + 3))) return ESCAPED.get(code) ?? whole;
    if (code === 'n') throw new Unreadable('a string has backslashes that are not escaped', end);
    return whole;
  });
}
