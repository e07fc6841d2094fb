import { count } from '../core/text.js';
import { type Cut, type Cutter, isFence, lineEnd } from './pieces.js';

/** As a delimiter, makes each line one cell. */
export const NO_DELIMITER = '\n';

/** As many as a spreadsheet has columns. */
const MAX_CELLS = 16_384;
const TOO_WIDE = `It has more than the limit of ${count(MAX_CELLS, 'cell')}. Check --delimiter.`;

const BAD_QUOTE =
  'A cell opens with a quote that is not closed at its end. Close it, and write each quote inside it twice ("").';

/**
 * Cuts RFC 4180 rows. Unlike a general parser, it gives up on a badly quoted row at that row's own line,
 * so that the rows after it are neither swallowed nor lost.
 */
export function csvCutter(delimiter: string): Cutter<string[]> {
  return {
    cut(text, start, isLast) {
      const end = lineEnd(text, start, isLast);
      if (end === undefined) return undefined;
      const line = text.slice(start, end);
      if (line.includes('"')) return cutQuotedRow(text, start, isLast, delimiter);
      if (isFence(line)) return { end: end + 1 };
      const cells = line.split(delimiter, MAX_CELLS + 1);
      return cells.length > MAX_CELLS ? { end: end + 1, problem: TOO_WIDE } : { end: end + 1, value: cells };
    },
  };
}

function cutQuotedRow(text: string, start: number, isLast: boolean, delimiter: string): Cut<string[]> | undefined {
  const cells: string[] = [];
  const afterSpaces = (from: number): number => {
    let at = from;
    while (text[at] === ' ' && delimiter !== ' ') at++;
    return at;
  };

  let endOfLine: number | undefined = -1;
  for (let at = start; ; ) {
    if (at > endOfLine) endOfLine = lineEnd(text, at, isLast);
    if (endOfLine === undefined) return undefined;
    if (cells.length === MAX_CELLS) return { end: endOfLine + 1, problem: TOO_WIDE };
    const opening = afterSpaces(at);
    let end: number | undefined;

    if (text[opening] === '"') {
      const closing = closingQuote(text, opening);
      const next = afterSpaces(closing + 1);
      if (next >= text.length && !isLast) return undefined;
      if (closing < text.length && (next === text.length || text[next] === delimiter || text[next] === '\n')) {
        cells.push(text.slice(opening + 1, closing).replaceAll('""', '"'));
        end = next;
      } else {
        // Tab-separated files and plain lists are often written with no quoting, so there a quote is just text.
        const isText = delimiter === '\t' || (delimiter === NO_DELIMITER && closing < endOfLine);
        if (!isText) return { end: endOfLine + 1, problem: BAD_QUOTE };
      }
    }
    if (end === undefined) {
      const [cell = ''] = text.slice(at, endOfLine).split(delimiter, 1);
      cells.push(cell);
      end = at + cell.length;
    }
    if (end === text.length || text[end] === '\n') return { end: end + 1, value: cells };
    at = end + 1;
  }
}

/** The first quote after `opening` that is not doubled, or the text's length. */
function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at < 0 ? text.length : at;
}
