import { UsageError } from '../core/errors.js';
import type { TextFile } from './encoding.js';
import { MAX_ROW_SIZE, TOO_LARGE } from './record.js';

/** A stretch of text, up to `end`: a value, something broken, or with neither, mere filling. */
export interface Cut<Value> {
  end: number;
  value?: Value;
  problem?: string;
}

export interface Cutter<Value> {
  /** Reads one piece from `start`. Returns nothing if it needs more text, which it may not when `isLast`. */
  cut(text: string, start: number, isLast: boolean): Cut<Value> | undefined;
  /** Whether every piece is one line, so that reading can go on after one that is too large. */
  byLine?: boolean;
}

export type Piece<Value> = { line: number } & ({ value: Value } | { problem: string });

/** Cuts a text into rows as it streams, counts its lines, and holds each row to the size limit. */
export async function* piecesOf<Value>(file: TextFile, cutter: Cutter<Value>): AsyncGenerator<Piece<Value>> {
  let text = '';
  let line = 1;

  function* drain(isLast: boolean): Generator<Piece<Value>> {
    let start = 0;
    while (start < text.length) {
      const cut = cutter.cut(text, start, isLast);
      if (!cut) break;
      const raw = text.slice(start, cut.end);
      const problem = raw.length > MAX_ROW_SIZE ? TOO_LARGE : (file.damageIn(raw) ?? cut.problem);
      if (problem) yield { line, problem };
      else if (cut.value !== undefined) yield { line, value: cut.value };
      for (let at = raw.indexOf('\n'); at >= 0; at = raw.indexOf('\n', at + 1)) line++;
      start = cut.end;
    }
    text = text.slice(start);
  }

  let wanted = 0;
  let isSkipping = false;
  for await (const chunk of file.chunks()) {
    if (isSkipping && !chunk.includes('\n')) continue;
    text += isSkipping ? chunk.slice(chunk.indexOf('\n')) : chunk;
    isSkipping = false;
    if (text.length <= wanted) continue;
    yield* drain(false);
    if (text.length > MAX_ROW_SIZE) {
      if (!cutter.byLine)
        throw new UsageError(`${file.name}, line ${line}: ${TOO_LARGE} Or close the quote or bracket left open there.`);
      yield { line, problem: TOO_LARGE };
      text = '';
      isSkipping = true;
    }
    // An unfinished row is tried again only at twice the length, which keeps the work linear.
    wanted = Math.min(text.length * 2, MAX_ROW_SIZE);
  }
  yield* drain(true);
}

/** Where the line that holds `start` ends, before its line break. Nothing if that is not yet known. */
export function lineEnd(text: string, start: number, isLast: boolean): number | undefined {
  const end = text.indexOf('\n', start);
  if (end >= 0) return end;
  return isLast ? text.length : undefined;
}

/** Whether a line is the edge of a Markdown code block, as around data copied from a chat. */
export function isFence(line: string): boolean {
  return /^```\w*\s*$/.test(line);
}
