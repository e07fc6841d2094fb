/** How a cell's number is meant: as a moment, a length of time, or a code with leading zeros. */
export type NumberStyle = { kind: 'plain' | 'date' | 'time' | 'duration' } | { kind: 'padded'; digits: number };

/** The formats that a workbook names only by number, as ranges of their ids. Those from 27 are East Asian. */
const BUILT_IN = [
  [14, 17, 'date'],
  [18, 21, 'time'],
  [22, 22, 'date'],
  [27, 31, 'date'],
  [32, 33, 'time'],
  [34, 36, 'date'],
  [45, 47, 'duration'],
  [50, 58, 'date'],
] as const;

export function numberStyleOf(id: number, code: string | undefined): NumberStyle {
  if (code === undefined) return { kind: BUILT_IN.find(([from, to]) => id >= from && id <= to)?.[2] ?? 'plain' };
  if (/^00+$/.test(code)) return { kind: 'padded', digits: code.length };
  if (/\[(h+|m+|s+)\]/i.test(code)) return { kind: 'duration' };
  const symbols = code.replace(/"[^"]*"|\[[^\]]*\]|[\\_*]./g, '');
  if (/[dy]/i.test(symbols)) return { kind: 'date' };
  if (/[hs]/i.test(symbols)) return { kind: 'time' };
  return { kind: /m/i.test(symbols) ? 'date' : 'plain' };
}

const DAY_SECONDS = 86_400;
const LAST_DAY = 2_958_465;

/** A stored number as its user means it: dates as ISO 8601, and 0.30000000000000004 as 0.3. */
export function numberText(stored: string, style: NumberStyle | undefined, countsFrom1904: boolean): string {
  const number = Number(stored);
  if (stored === '' || !Number.isFinite(number)) return stored;
  const isTime = style && style.kind !== 'plain' && style.kind !== 'padded' && number >= 0 && number < LAST_DAY + 1;
  if (isTime) {
    const seconds = Math.round(number * DAY_SECONDS);
    const isClock = style.kind === 'duration' || (style.kind === 'time' && number < 1);
    return isClock ? clockText(seconds) : dateText(seconds, countsFrom1904);
  }
  if (/^\d+$/.test(stored)) return style?.kind === 'padded' ? stored.padStart(style.digits, '0') : stored;
  // A spreadsheet shows 15 digits; any beyond are the noise of binary fractions.
  const rounded = String(Number(number.toPrecision(15)));
  if (!rounded.includes('e')) return rounded;
  return number.toLocaleString('en-US', { useGrouping: false, maximumSignificantDigits: 15 });
}

function clockText(seconds: number): string {
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60];
  return parts.map((part) => String(Math.floor(part)).padStart(2, '0')).join(':');
}

function dateText(seconds: number, countsFrom1904: boolean): string {
  // Excel counts a 29 February 1900 that never was, as day 60.
  const dayZero = countsFrom1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, seconds < 60 * DAY_SECONDS ? 31 : 30);
  return new Date(dayZero + seconds * 1000).toISOString().replace(/(T00:00:00)?\.000Z$/, '');
}

/** Characters that XML cannot hold are written as `_x0007_`, and so is the `_` of text that looks like that. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const NEEDS_ESCAPE = /[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[\da-fA-F]{4})/g;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

export function escapeText(text: string): string {
  return text.replace(
    NEEDS_ESCAPE,
    (found) => ENTITIES[found] ?? `_x${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`,
  );
}

/** Undoes `_x0007_`. The XML parser has already undone the entities. */
export function unescapeText(text: string): string {
  return text.replace(/_x([\da-fA-F]{4})_/g, (_found, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
