import { readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { UsageError } from '../../core/errors.js';
import { foldColumn } from '../../core/item.js';
import { findHeader, type Header, type TableRow } from '../header.js';
import { type InputOptions, MAX_ROW_SIZE, type Records, type Source, TOO_LARGE } from '../record.js';
import { spooled } from '../spool.js';
import { tableRecords } from '../table.js';
import type { TempFolder } from '../temp-folder.js';
import { type Attributes, readPart } from './archive.js';
import { numberText, unescapeText } from './cell-text.js';
import { RichText, readWorkbook, type Sheet, type Workbook } from './workbook.js';

export async function openXlsx(source: Source, options: InputOptions, temp: TempFolder): Promise<Records> {
  const workbook = await readWorkbook(source, temp);
  const { sheet, header } = await chooseSheet(workbook, options);
  const table = {
    name: source.name,
    rows: () => rowsOf(workbook, sheet),
    where: (line: number) => `row ${line} of sheet ${sheet.name}`,
    isDelimited: false,
  };
  return spooled(tableRecords(table, header, options.headerRow), temp);
}

interface Choice {
  sheet: Sheet;
  header: Header | undefined;
}

/** The sheet that was asked for, or the only visible one with cells, or the only one with the task's columns. */
async function chooseSheet(workbook: Workbook, options: InputOptions): Promise<Choice> {
  const { source, sheets } = workbook;
  const listOf = (some: Sheet[]): string => some.map(({ name }) => `"${name}"`).join(', ');
  const inspect = async (sheet: Sheet): Promise<Choice> => ({
    sheet,
    header: await findHeader(rowsOf(workbook, sheet), options),
  });

  const wanted = options.sheet;
  if (wanted !== undefined) {
    const sheet = sheets.find(({ name }) => foldColumn(name) === foldColumn(wanted)) ?? sheets[Number(wanted) - 1];
    if (!sheet) throw new UsageError(`${source.name} has no sheet "${wanted}". Give --sheet one of ${listOf(sheets)}.`);
    return inspect(sheet);
  }

  const visible: Choice[] = [];
  for (const sheet of sheets) if (!sheet.isHidden) visible.push(await inspect(sheet));
  const filled = visible.filter(({ header }) => header);
  const fitting = filled.filter(({ header }) =>
    options.expectedColumns?.every((column) => header?.cells.map(foldColumn).includes(foldColumn(column))),
  );
  const [choice, ...others] = [fitting, filled].find((some) => some.length > 0) ?? visible.slice(0, 1);
  if (choice && others.length === 0) return choice;
  const candidates = choice ? [choice, ...others].map(({ sheet }) => sheet) : sheets;
  throw new UsageError(`${source.name} has the sheets ${listOf(candidates)}. Say which to read with --sheet.`);
}

async function* rowsOf(workbook: Workbook, sheet: Sheet): AsyncGenerator<TableRow> {
  const { path, offsets } = workbook.strings;
  const strings = await open(path);
  const sharedString = (index: number): string | undefined => {
    const [start, end] = [offsets[index], offsets[index + 1]];
    if (start === undefined || end === undefined) return undefined;
    // Synchronous, as the page cache answers many times sooner than the thread pool would.
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.toString('utf8', 0, readSync(strings.fd, bytes, 0, bytes.length, start));
  };

  const richText = new RichText();
  /** Nothing if the workbook does not hold the cell's value. */
  const textOf = ({ t: type, s: style }: Attributes, stored: string | undefined): string | undefined => {
    if (type === 'inlineStr') return richText.take();
    if (type === 'str') return stored && unescapeText(stored);
    if (!stored) return undefined;
    if (type === 's') return sharedString(Number(stored));
    if (type === 'b') return stored === '1' ? 'TRUE' : 'FALSE';
    if (type === 'd') return stored.replace(/T00:00:00(\.0+)?Z?$/, '');
    return numberText(stored, workbook.styles[Number(style ?? 0)], workbook.countsFrom1904);
  };

  let row = { line: 0, cells: [] as string[], column: -1, size: 0, problem: '' };
  let cell: { attributes: Attributes; stored?: string; hasFormula?: boolean } = { attributes: {} };
  // Rows are padded as a spreadsheet pads them in CSV, by which the header search knows a title.
  let width = 2;
  const endCell = (): void => {
    row.column = columnOf(cell.attributes.r) ?? row.column + 1;
    if (row.problem) return;
    const text = textOf(cell.attributes, cell.stored);
    if (text === undefined && (cell.hasFormula || cell.stored))
      row.problem = `The value of cell ${cell.attributes.r ?? row.column + 1} was not saved. Open the file in a spreadsheet and save it again.`;
    if (!text) return;
    row.cells[row.column] = text;
    row.size += text.length;
    if (row.size > MAX_ROW_SIZE) row.problem = TOO_LARGE;
  };
  const endRow = ({ line, cells, problem } = row): TableRow => {
    width = Math.max(width, cells.length);
    return problem ? { line, problem } : { line, value: Array.from({ length: width }, (_, at) => cells[at] ?? '') };
  };

  try {
    yield* readPart<TableRow>(workbook.source, sheet.part, {
      open(name, attributes) {
        if (name === 'c') cell = { attributes };
        else if (name === 'row')
          row = { line: Number(attributes.r ?? row.line + 1), cells: [], column: -1, size: 0, problem: '' };
        return undefined;
      },
      close(name, text) {
        if (name === 'v') cell.stored = text;
        else if (name === 'f') cell.hasFormula = true;
        else if (name === 'c') endCell();
        else richText.close(name, text);
        return name === 'row' ? endRow() : undefined;
      },
    });
  } finally {
    await strings.close();
  }
}

/** `C7` is in column 2. */
function columnOf(reference = ''): number | undefined {
  const letters = /^[A-Z]{1,3}/.exec(reference)?.[0];
  return letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : undefined;
}
