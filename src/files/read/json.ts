import type { Token } from 'stream-json/core/parser.js';
import { UsageError } from '../../core/errors.js';
import { cellOf, type Row } from '../../core/item.js';
import { isRecord } from '../../core/json.js';
import { linesOf } from '../../core/lines.js';
import { clip, messageOf } from '../../core/text.js';
import { type InputOptions, type InputRecord, MAX_NESTING, MAX_ROW_SIZE, type Records, TOO_LARGE } from './record.js';
import { isFence, type TextFile } from './text.js';

interface Reading {
  /** Reads every number as a double. Otherwise one that a double may not hold becomes text. */
  keepsNumbers?: boolean;
}

/** JSON Lines, a JSON array, or indented objects one after another, as jq prints them. `start` tells them apart. */
export function openJson(file: TextFile, start: string, options: InputOptions & Reading): Records {
  const { expectedColumns = [] } = options;
  const opening = start.replace(/^(\s*(\/\/|```).*)*\s*/, '');
  const isLines = !/^(\[|\{\s*\n|\{.*[[{,] *\n\s+["{])/.test(opening);
  const holdsColumns = (value: unknown): boolean =>
    isRecord(value) && expectedColumns.some((column) => cellOf(value as Row, column) !== undefined);

  return async function* () {
    for await (const record of isLines
      ? lineRecords(file, options)
      : itemRecords(file, opening.startsWith('['), options)) {
      // `{ "data": [...] }` would otherwise pass for a single row.
      const cells = 'row' in record && /\b1$/.test(record.where) && !holdsColumns(record.row) ? record.row : {};
      const [key] = Object.entries(cells).find(([, cell]) => Array.isArray(cell) && holdsColumns(cell[0])) ?? [];
      if (key === undefined) yield record;
      else
        throw new UsageError(
          `${file.name} keeps its rows under the key "${key}". Give that array alone, as jq '.["${key}"]' prints it.`,
        );
    }
  };
}

async function* lineRecords(file: TextFile, { keepsNumbers }: Reading): AsyncGenerator<InputRecord> {
  let line = 0;
  for await (const lines of linesOf(file.chunks(), MAX_ROW_SIZE))
    for (const raw of lines) {
      const [where, trimmed] = [`line ${++line}`, raw.trim()];
      const text = trimmed.endsWith(',') ? trimmed.slice(0, -1) : trimmed;
      if (text === '' || isFence(text) || text.startsWith('//')) continue;
      try {
        if (raw.length > MAX_ROW_SIZE) throw new RangeError(TOO_LARGE);
        const value: unknown = JSON.parse(text);
        yield recordOf(
          where,
          keepsNumbers || isPlain(value) ? value : (await streamParser(false)).write(`${text}\n`)[0],
          file.damageIn(text),
        );
      } catch (error) {
        yield { where, problem: problemOf(error) };
      }
    }
}

/** `JSON.parse` is many times quicker than the stream parser, and right for all but long numbers and deep nesting. */
function isPlain(value: unknown, depth = 1): boolean {
  if (typeof value === 'number') return Math.abs(value) < 1e15;
  if (typeof value !== 'object' || value === null) return true;
  return depth < MAX_NESTING && Object.values(value).every((part) => isPlain(part, depth + 1));
}

async function* itemRecords(file: TextFile, isArray: boolean, reading: Reading): AsyncGenerator<InputRecord> {
  const parser = await streamParser(isArray, reading);
  let [line, items, size] = [1, 0, 0];
  for await (const chunk of file.chunks())
    for (const text of chunk.split(/(?<=\n)/))
      try {
        const values = isFence(text) ? [] : parser.write(text);
        size = values.length > 0 ? 0 : size + text.length;
        if (size > MAX_ROW_SIZE) throw new RangeError(TOO_LARGE);
        for (const value of values) yield recordOf(`item ${++items}`, value, file.damageIn(JSON.stringify(value)));
        if (text.endsWith('\n')) line++;
      } catch (error) {
        throw new UsageError(`${file.name}, line ${line}: ${problemOf(error)}`);
      }
  if (parser.isOpen())
    throw new UsageError(`${file.name} ends after item ${items}, before its JSON is closed. Was it cut short?`);
}

/** Gives each value, or each item of an array, as it ends. A number that a double cannot hold becomes text. */
async function streamParser(
  isArray: boolean,
  { keepsNumbers }: Reading = {},
): Promise<{ write(text: string): unknown[]; isOpen(): boolean }> {
  const { jsoncParser } = await import('stream-json/core/jsonc/parser.js');
  const { Assembler } = await import('stream-json/core/assembler.js');
  const tokenize = jsoncParser({ jsonStreaming: true, streamValues: false, maxDepth: MAX_NESTING + Number(isArray) });
  const assembler = new Assembler<unknown[]>();
  if (!isArray) assembler.consume({ name: 'startArray' });
  const write = (text: string): unknown[] => {
    const tokens = tokenize(text);
    return (typeof tokens === 'symbol' ? [] : tokens.values).flatMap((token) => {
      const isText = token.name === 'numberValue' && !keepsNumbers && isInexact(token.value);
      assembler.consume(isText ? { name: 'stringValue', value: token.value } : (token as Token));
      return (assembler.depth === 1 && assembler.current?.splice(0)) || [];
    });
  };
  return { write, isOpen: () => assembler.depth > Number(!isArray) };
}

function isInexact(number: string): boolean {
  return /^-?\d+$/.test(number) ? !Number.isSafeInteger(Number(number)) : !Number.isFinite(Number(number));
}

function problemOf(error: unknown): string {
  const message = messageOf(error).replace(/\s+/g, ' ');
  if (message.includes('maxDepth')) return `It is nested deeper than the limit of ${MAX_NESTING} levels.`;
  return error instanceof RangeError ? message : `It is not valid JSON: ${message}.`;
}

function recordOf(where: string, value: unknown, damage: string | undefined): InputRecord {
  if (isRecord(value)) return damage ? { where, problem: damage } : { where, row: value as Row };
  return { where, problem: `A row must be an object such as {"text": "…"}, not ${clip(JSON.stringify(value), 40)}.` };
}
