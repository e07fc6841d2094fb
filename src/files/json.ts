import { UsageError } from '../core/errors.js';
import { cellOf, type Row } from '../core/item.js';
import { isRecord } from '../core/json.js';
import { clip, messageOf } from '../core/text.js';
import type { TextFile } from './encoding.js';
import { type Cut, type Cutter, isFence, lineEnd, piecesOf } from './pieces.js';
import { type InputOptions, type InputRecord, MAX_NESTING, type Records } from './record.js';

/** JSON Lines, a JSON array, or indented objects one after another, as jq prints them. `start` tells them apart. */
export function openJson(file: TextFile, start: string, options: InputOptions): Records {
  const opening = start.replace(/^(\s*(\/\/|```).*)*\s*/, '');
  const isArray = opening.startsWith('[');
  const isLines = !isArray && !/^\{\s*\n/.test(opening) && !/^\{.*[[{,] *\n\s+["{]/.test(opening);

  return async function* (): AsyncGenerator<InputRecord> {
    const document = { isOpen: false };
    let number = 0;
    for await (const piece of piecesOf(file, isLines ? lineCutter : valueCutter(document))) {
      number++;
      const where = isArray ? `item ${number} (line ${piece.line})` : `line ${piece.line}`;
      if ('problem' in piece) yield { where, problem: piece.problem };
      else {
        if (number === 1 && !isArray) refuseWrapper(file.name, piece.value, options.expectedColumns ?? []);
        yield { where, row: piece.value };
      }
    }
    if (document.isOpen)
      throw new UsageError(`${file.name} ends after item ${number}, before its array is closed. Was it cut short?`);
  };
}

/** `{ "data": [...] }` would otherwise pass for a single row. */
function refuseWrapper(name: string, row: Row, expected: readonly string[]): void {
  const holdsColumns = (value: unknown): boolean =>
    isRecord(value) && expected.some((column) => cellOf(value as Row, column) !== undefined);
  const list = Object.entries(row).find(([, value]) => Array.isArray(value) && holdsColumns(value[0]));
  if (list && !holdsColumns(row))
    throw new UsageError(
      `${name} keeps its rows under the key "${list[0]}". Give that array alone, as jq '.["${list[0]}"]' prints it.`,
    );
}

const lineCutter: Cutter<Row> = {
  byLine: true,
  cut(text, start, isLast) {
    const end = lineEnd(text, start, isLast);
    if (end === undefined) return undefined;
    const line = text.slice(start, end).trim();
    if (line === '' || isFence(line) || line.startsWith('//')) return { end: end + 1 };
    return { end: end + 1, ...parseRow(line.endsWith(',') ? line.slice(0, -1) : line) };
  },
};

function valueCutter(document: { isOpen: boolean }): Cutter<Row> {
  const filling = /[\s,]+|(?:\/\/|```).*/y;
  return {
    cut(text, start, isLast) {
      filling.lastIndex = start;
      if (filling.test(text)) return filling.lastIndex < text.length || isLast ? { end: filling.lastIndex } : undefined;
      if (text[start] === (document.isOpen ? ']' : '[')) {
        document.isOpen = !document.isOpen;
        return { end: start + 1 };
      }
      const { end } = scan(text, start);
      if (end >= text.length && !isLast) return undefined;
      return { end, ...parseRow(text.slice(start, end)) };
    },
  };
}

function parseRow(text: string): Omit<Cut<Row>, 'end'> {
  const { depth, inexact } = scan(text, 0);
  if (depth > MAX_NESTING) return { problem: `It is nested deeper than the limit of ${MAX_NESTING} levels.` };
  try {
    // The text as written is parsed first, so that quoting a number cannot hide a fault or shift its position.
    const value: unknown = JSON.parse(text);
    if (!isRecord(value)) return { problem: `A row must be an object such as {"text": "…"}, not ${clip(text, 40)}.` };
    return { value: inexact.length === 0 ? value : JSON.parse(withQuotesAt(text, inexact)) };
  } catch (error) {
    return { problem: `It is not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}.` };
  }
}

function withQuotesAt(text: string, positions: number[]): string {
  return [0, ...positions].map((from, at) => text.slice(from, positions[at])).join('"');
}

interface Scan {
  end: number;
  depth: number;
  /** The start and the end of each number that a double cannot hold, such as a 19-digit id. */
  inexact: number[];
}

/** Walks over one value without building it. */
function scan(text: string, start: number): Scan {
  const token = /["{}[\]]|[^\s"{}[\],:]+/g;
  const found: Scan = { end: text.length, depth: 0, inexact: [] };
  let depth = 0;
  token.lastIndex = start;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [word] = match;
    if (word === '"') token.lastIndex = endOfString(text, match.index);
    else if (word === '{' || word === '[') found.depth = Math.max(found.depth, ++depth);
    else if (word === '}' || word === ']') depth--;
    else if (isInexact(word)) found.inexact.push(match.index, token.lastIndex);
    if (depth <= 0) return { ...found, end: token.lastIndex };
  }
  return found;
}

function isInexact(word: string): boolean {
  return /^-?\d+$/.test(word) ? !Number.isSafeInteger(Number(word)) : Math.abs(Number(word)) === Infinity;
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return text.length;
}
