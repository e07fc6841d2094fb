import { buffer } from 'node:stream/consumers';
import * as XLSX from '@e965/xlsx';
import yauzl from 'yauzl';
import { UsageError } from '../../core/errors.js';
import { foldColumn } from '../../core/item.js';
import { messageOf } from '../../core/text.js';
import { findHeader, type Header, type TableRow } from './header.js';
import { type InputOptions, MAX_ROW_SIZE, type Records, type Source, TOO_LARGE } from './record.js';
import { tableRecords } from './table.js';
import { withPlainLineEnds } from './text.js';

declare module '@e965/xlsx' {
  function parse_zip(parts: unknown, options: ParsingOptions): WorkBook;
}

/** A sheet is parsed as one string, and Node's longest is 512 MB. */
const MAX_UNPACKED_MB = 500;
/** A spreadsheet keeps 15 digits; any beyond are the noise of binary fractions. */
const DIGITS = new Intl.NumberFormat('en-US', { useGrouping: false, maximumSignificantDigits: 15 });

/** The sheet that was asked for, or the only visible one with cells, or the only one with the task's columns. */
export async function openXlsx(source: Source, options: InputOptions): Promise<Records> {
  const book = await readWorkbook(source);
  const { sheet: wanted, expectedColumns = [] } = options;
  const listOf = (names: string[]): string => names.map((name) => `"${name}"`).join(', ');
  const all = book.SheetNames;
  const asked = wanted && (all.find((name) => foldColumn(name) === foldColumn(wanted)) ?? all[Number(wanted) - 1]);
  if (wanted !== undefined && !asked)
    throw new UsageError(`${source.name} has no sheet "${wanted}". Give --sheet one of ${listOf(all)}.`);

  const sheets: { sheet: string; rows: TableRow[]; header?: Header }[] = [];
  for (const sheet of asked ? [asked] : all.filter((_, at) => !book.Workbook?.Sheets?.[at]?.Hidden)) {
    const rows = rowsOf(book.Sheets[sheet]?.['!data'] ?? [], book.Workbook?.WBProps?.date1904);
    sheets.push({ sheet, rows, header: await findHeader(rows, options) });
  }
  const filled = sheets.filter(({ header }) => header);
  const fitting = filled.filter(({ header }) =>
    expectedColumns.every((column) => header?.cells.map(foldColumn).includes(foldColumn(column))),
  );
  const choices = [fitting, filled].find((some) => some.length > 0) ?? sheets.slice(0, 1);
  const [choice] = choices;
  if (choice && choices.length === 1)
    return tableRecords({ ...choice, name: source.name, rows: () => choice.rows }, choice.header, options.headerRow);
  const names = choice ? choices.map(({ sheet }) => sheet) : all;
  throw new UsageError(`${source.name} has the sheets ${listOf(names)}. Say which to read with --sheet.`);
}

async function readWorkbook({ path, name }: Source): Promise<XLSX.WorkBook> {
  const parts = XLSX.CFB.utils.cfb_new();
  let unpacked = 0;
  try {
    const zip = await yauzl.openPromise(path);
    for await (const entry of zip.eachEntry()) {
      if (!/\.(xml|rels)$/i.test(entry.fileName)) continue;
      unpacked += entry.uncompressedSize;
      if (unpacked > MAX_UNPACKED_MB * 2 ** 20)
        throw new Error(`it unpacks to over the limit of ${MAX_UNPACKED_MB} MB`);
      XLSX.CFB.utils.cfb_add(parts, entry.fileName, exact(await buffer(await zip.openReadStreamPromise(entry))));
    }
    if (!XLSX.CFB.find(parts, 'workbook.xml')) throw new Error('it is a zip archive but not a workbook');
    const book = XLSX.parse_zip(parts, { dense: true, cellNF: true, cellHTML: false, sheetStubs: true });
    if (book.SheetNames.some((sheet) => !book.Sheets[sheet])) throw new Error('a sheet is damaged');
    return book;
  } catch (error) {
    throw new UsageError(`${name} cannot be read as xlsx: ${messageOf(error)}. Save it again, as xlsx or CSV.`);
  }
}

/** Respells what SheetJS would cut short: a character written as `&#128512;`, and a whole number of over 15 digits. */
function exact(xml: Buffer): Buffer {
  const text = xml.toString('latin1').replace(/&#(x[\da-f]+|\d+);/gi, (reference, code: string) => {
    const point = Number(`0${code}`);
    return point < 128 ? reference : Buffer.from(String.fromCodePoint(point)).toString('latin1');
  });
  return Buffer.from(text.replace(/>(?=<v>\d{16,}<)(?<=<c [^<]*)/g, ' t="str">'), 'latin1');
}

function rowsOf(data: XLSX.CellObject[][], date1904 = false): TableRow[] {
  // Rows are padded as a spreadsheet pads them in CSV, by which the header search knows a title.
  let width = 2;
  return Array.from(data, (stored = [], r) => {
    const cells: string[] = [];
    let size = 0;
    for (const [c, cell] of Object.entries(stored)) {
      if (cell.t === 'z' && cell.f) {
        const problem = `The value of cell ${XLSX.utils.encode_cell({ r, c: Number(c) })} was not saved.`;
        return { line: r + 1, problem: `${problem} Open the file in a spreadsheet and save it again.` };
      }
      const text = textOf(cell, date1904);
      if (text) cells[Number(c)] = text;
      size += text.length;
    }
    width = Math.max(width, cells.length);
    cells[width - 1] ??= '';
    return size > MAX_ROW_SIZE ? { line: r + 1, problem: TOO_LARGE } : { line: r + 1, cells };
  });
}

function textOf({ t: type, v: value, w: shown = '', z }: XLSX.CellObject, date1904: boolean): string {
  if (type === 's') return withPlainLineEnds(String(value));
  if (type !== 'n' || typeof value !== 'number') return shown;
  // SheetJS gives no format for the first date in an East Asian built-in one.
  const format = String(z ?? (/\d[/:]\d\d?[/:]/.test(shown) ? 'h' : ''));
  if (XLSX.SSF.is_date(format) && value >= 0 && value < 2_958_466) return isoText(value, format, date1904);
  if (/^00+$/.test(format) && Number.isInteger(value)) return shown;
  return DIGITS.format(value);
}

function isoText(days: number, format: string, date1904: boolean): string {
  const isClock =
    /\[[hms]+\]|^mm:?ss/i.test(format) || (days < 1 && !/[dy]/i.test(format.replace(/\[.*?\]|".*?"/g, '')));
  const iso = isClock ? '[hh]:mm:ss' : 'yyyy-mm-dd"T"hh:mm:ss';
  return XLSX.SSF.format(iso, Math.round(days * 86_400) / 86_400, { date1904 }).replace('T00:00:00', '');
}
