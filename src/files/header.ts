import { foldColumn } from '../core/item.js';
import type { Piece } from './pieces.js';
import type { InputOptions } from './record.js';

/** A table's row as its cells. For a sheet, `line` is the row's number. */
export type TableRow = Piece<string[]>;
type GoodRow = Extract<TableRow, { value: string[] }>;

export interface Header {
  line: number;
  cells: string[];
  /** How many of the task's columns it names. */
  matches: number;
  /** The share of the first rows below it that have as many cells. */
  fit: number;
  /** The number of cells that most of those rows have. */
  usualWidth: number;
  /** A line below that may as well be the header. */
  rivalLine?: number;
}

const SAMPLE_ROWS = 50;
const SAMPLE_CHARACTERS = 2 ** 20;

/** Finds the column names among a table's first rows, below any title. Nothing if there is no such row. */
export async function findHeader(rows: AsyncIterable<TableRow>, options: InputOptions): Promise<Header | undefined> {
  const { headerRow, expectedColumns = [] } = options;
  const sample = await sampleOf(rows, headerRow ?? 0);
  const [first] = sample;
  if (!first || (headerRow && first.line !== headerRow)) return undefined;

  const hints = new Set(['id', ...expectedColumns].map(foldColumn));
  const matchesOf = (cells: string[]): number => cells.filter((cell) => hints.has(foldColumn(cell))).length;
  const describe = (line: number, cells: string[]): Header => {
    const widths = sample.filter((row) => row.line > line).map((row) => ('value' in row ? row.value.length : 0));
    const share = (width: number): number => widths.filter((each) => each === width).length / widths.length;
    const usualWidth = widths.toSorted((a, b) => share(b) - share(a))[0] ?? cells.length;
    return { line, cells, matches: matchesOf(cells), fit: widths.length ? share(cells.length) : 1, usualWidth };
  };

  const top = describe(first.line, 'value' in first ? first.value : []);
  if (headerRow === 0) return describe(0, Array(Math.max(top.cells.length, 1)).fill(''));
  if (headerRow) return top;

  const good = sample.filter((row) => 'value' in row);
  const isBelowTitle = (row: GoodRow, at: number): boolean =>
    good.slice(0, at).every((above) => filled(above) < filled(row));
  const isBelowGap = (row: GoodRow, at: number): boolean => {
    const above = good[at - 1];
    return above !== undefined && row.line > above.line + above.value.join('').split('\n').length;
  };

  const isList = good.every((row) => filled(row) === 1);

  // A data cell may happen to hold a column's name, so one name counts only where a header could stand.
  const [named] = good
    .filter((row, at) => {
      const matches = matchesOf(row.value);
      return matches > 1 || (matches === 1 && (isBelowTitle(row, at) || isBelowGap(row, at) || isList));
    })
    .toSorted((a, b) => matchesOf(b.value) - matchesOf(a.value));
  if (named) return describe(named.line, named.value);

  // In a single column, all that marks a title, with any `Source: …` lines under it, is a `#` or a lone gap below.
  const gaps = good.filter(isBelowGap);
  const rival = good.slice(1).find((row) => !/^#|: /.test(row.value.join('')));
  const isMarkedOff = top.cells[0]?.startsWith('# ') || (gaps.length === 1 && gaps[0] === rival);
  if (isList && rival && isMarkedOff && looksLikeNames(rival.value)) return { ...top, rivalLine: rival.line };

  const at = good.findIndex(
    (row, at) => at > 0 && isBelowTitle(row, at) && looksLikeNames(row.value) && headsTable(row, good.slice(at + 1)),
  );
  const candidate = good[at];
  if (!candidate) return top;
  const isPaddedTitle = (row: GoodRow): boolean => row.value.length > 1 && filled(row) === 1 && !isBlank(row.value[0]);
  if (isBelowGap(candidate, at) || good.slice(0, at).every(isPaddedTitle))
    return describe(candidate.line, candidate.value);
  return { ...top, rivalLine: candidate.line };
}

async function sampleOf(rows: AsyncIterable<TableRow>, fromLine: number): Promise<TableRow[]> {
  const sample: TableRow[] = [];
  let characters = 0;
  for await (const row of rows) {
    if (row.line < fromLine || ('value' in row && filled(row) === 0)) continue;
    sample.push(row);
    if ('value' in row) characters += row.value.reduce((sum, cell) => sum + cell.length, 0);
    if (sample.length >= SAMPLE_ROWS || characters > SAMPLE_CHARACTERS) break;
  }
  return sample;
}

export function isBlank(cell: string | undefined): boolean {
  return cell === undefined || !/\S/.test(cell);
}

function filled(row: GoodRow): number {
  return row.value.filter((cell) => !isBlank(cell)).length;
}

/** Names are short and hold letters. A space at the start or a full stop at the end belongs to a sentence. */
function looksLikeNames(cells: string[]): boolean {
  return cells.every((cell) => isBlank(cell) || (cell.length <= 60 && /\p{L}/u.test(cell) && !/^ |[.!]$/.test(cell)));
}

function headsTable(header: GoodRow, below: GoodRow[]): boolean {
  const fitting = below.filter((row) => row.value.length === header.value.length && filled(row) > 1);
  return fitting.length > below.length / 2 && !below.some((row) => filled(row) > filled(header) * 2);
}
