import { UsageError } from '../core/errors.js';
import { foldColumn } from '../core/item.js';
import { count } from '../core/text.js';
import { type Header, isBlank, type TableRow } from './header.js';
import type { InputRecord, Records } from './record.js';

/** What delimited text and a sheet have in common. */
export interface Table {
  name: string;
  rows(): AsyncIterable<TableRow>;
  where(line: number): string;
  /** Whether cells are told apart by counting delimiters, so that a wrong count means that they have shifted. */
  isDelimited: boolean;
}

/** The rows below `header`, as objects keyed by its names. */
export function tableRecords(table: Table, header: Header | undefined, headerRow: number | undefined): Records {
  if (!header && headerRow)
    throw new UsageError(`${table.name} has no column names on ${table.where(headerRow)}. Check --header-row.`);
  if (!header) throw new UsageError(`${table.name} is empty.`);
  if (header.rivalLine)
    throw new UsageError(
      `${table.name}: the column names may be on ${table.where(header.line)} or on ${table.where(header.rivalLine)}. ` +
        `Say which with --header-row ${header.line} or --header-row ${header.rivalLine}.`,
    );

  const names = columnNames(table, header);
  const fewest = header.line === 0 ? names.length : names.findLastIndex(Boolean) + 1;
  // In `id, text`, the space belongs to the delimiter.
  const isSpaced = table.isDelimited && fewest > 1 && header.cells.slice(1, fewest).every((cell) => cell[0] === ' ');

  const problemOf = (line: number, cells: string[]): string | undefined => {
    const hasSpareDelimiter = cells.length === header.usualWidth && cells.slice(names.length).every(isBlank);
    if (table.isDelimited && cells.length < fewest)
      return `It has ${count(cells.length, 'cell')} but the header has ${fewest}. Fill it up, or quote a cell that holds a line break.`;
    if (table.isDelimited && cells.length > names.length && !hasSpareDelimiter)
      return `It has ${cells.length} cells but the header has ${names.length}. Quote a cell that holds the delimiter, or check --delimiter and --header-row.`;
    if (fewest > 1 && names.every((name, at) => name === (cells[at] ?? '').trim()))
      return 'It repeats the header, as where two files were joined. Remove it.';
    if (line === header.line + 1 && isUnits(cells, fewest)) return 'It is a row of units, not an item. Remove it.';
    return isTotals(cells, fewest) ? 'It is a row of totals, not an item. Remove it.' : undefined;
  };

  const recordOf = (line: number, cells: string[]): InputRecord => {
    const where = table.where(line);
    const problem = problemOf(line, cells);
    if (problem) return { where, problem };
    const entries: [string, string][] = [];
    for (let at = 0; at < Math.max(cells.length, fewest); at++) {
      const cell = isSpaced && at > 0 ? (cells[at] ?? '').replace(/^ /, '') : (cells[at] ?? '');
      if (names[at] || header.line === 0 || !isBlank(cell))
        entries.push([names[at] || `column_${at + 1}`, detached(cell)]);
    }
    return { where, row: Object.fromEntries(entries) };
  };

  return async function* () {
    for await (const row of table.rows()) {
      if (row.line <= header.line) continue;
      if ('problem' in row) yield { where: table.where(row.line), problem: row.problem };
      else if (!row.value.every(isBlank)) yield recordOf(row.line, row.value);
    }
  };
}

function columnNames(table: Table, header: Header): string[] {
  const place = `${table.name}, ${table.where(header.line)}`;
  if (header.cells.length === 0)
    throw new UsageError(`${place}: the column names cannot be read. Check their quotes, --encoding and --header-row.`);
  const names = header.cells.map((cell) => cell.trim().normalize());
  const seen = new Set<string>();
  for (const [at, name] of names.entries()) {
    const folded = foldColumn(name || `column_${at + 1}`);
    if (seen.has(folded))
      throw new UsageError(
        `${place}: two columns are named "${name || folded}". Rename one, or if this is not the header, use --header-row.`,
      );
    seen.add(folded);
  }
  return names;
}

/** Nothing but gaps and the likes of `$`, `%`, `kg` and `(days)`. */
function isUnits(cells: string[], width: number): boolean {
  const units = cells.filter((cell) => !isBlank(cell));
  const unit = /^(\p{Sc}|%|°[CF]|[km]?g|[kcm]?m|ms|USD|EUR|GBP|\(\D{1,12}\)|\[\D{1,12}\])$/u;
  return units.length < width && units.every((cell) => unit.test(cell.trim()));
}

/** The word Total, then nothing but numbers and gaps. */
function isTotals(cells: string[], width: number): boolean {
  if (!/^(grand |sub)?totals?:?$/i.test(cells[0] ?? '')) return false;
  const sums = cells.slice(1).filter((cell) => !isBlank(cell));
  return sums.length > 0 && sums.length < width - 1 && sums.every((cell) => /\d/.test(cell) && !/\p{L}/u.test(cell));
}

/** A copy. V8 keeps a slice's whole source alive, so a caller's set of ids would hold the file in memory. */
function detached(text: string): string {
  return ` ${text}`.slice(1);
}
