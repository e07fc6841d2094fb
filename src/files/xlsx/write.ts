import { type PassThrough, Readable } from 'node:stream';
import yazl from 'yazl';
import { UsageError } from '../../core/errors.js';
import { count } from '../../core/text.js';
import { gathered } from '../atomic.js';
import type { Cell } from '../flatten.js';
import type { ResultTable } from '../result-table.js';
import { escapeText } from './cell-text.js';

/** Excel's limits. One row goes to the header. */
const MAX_ROWS = 1_048_575;
const MAX_COLUMNS = 16_384;
const MAX_CELL_LENGTH = 32_767;
/** One short of the limit, so that a cut can move past the second half of a surrogate pair. */
const PIECE_LENGTH = MAX_CELL_LENGTH - 1;

const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `${SCHEMAS}/spreadsheetml/2006/main`;
const LINKS = `${SCHEMAS}/officeDocument/2006/relationships`;
const SHEET_PART = 'xl/worksheets/sheet1.xml';

/** Places in `cellXfs`. The Text format keeps a cell from turning into a formula or a number when it is edited. */
const TEXT_STYLE = 1;
const HEADER_STYLE = 2;

/** A workbook of one sheet, as the bytes of its zip file. */
export async function* xlsxBytes(table: ResultTable): AsyncGenerator<Uint8Array> {
  const spans = table.columns.map(({ longest }) => (longest > MAX_CELL_LENGTH ? Math.ceil(longest / PIECE_LENGTH) : 1));
  const width = spans.reduce((sum, span) => sum + span, 0);
  if (table.rowCount > MAX_ROWS || width > MAX_COLUMNS)
    throw new UsageError(
      `The results take ${count(table.rowCount, 'row')} and ${count(width, 'column')}, but a sheet holds ` +
        `${count(MAX_ROWS, 'row')} and ${count(MAX_COLUMNS, 'column')}. Export to .csv or .jsonl.`,
    );

  const zip = new yazl.ZipFile();
  const output = zip.outputStream as PassThrough;
  const sheet = Readable.from(gathered(sheetXml(table, spans)), { objectMode: false });
  for (const emitter of [zip, sheet]) emitter.on('error', (error: Error) => output.destroy(error));
  for (const [part, xml] of Object.entries(fixedParts())) zip.addBuffer(Buffer.from(XML + xml), part);
  zip.addReadStream(sheet, SHEET_PART, { compressionLevel: 3 });
  zip.end();
  try {
    yield* output;
  } finally {
    sheet.destroy();
  }
}

/** A column of text too long for a cell goes on in the next ones: `spans` has how many each takes. */
async function* sheetXml(table: ResultTable, spans: number[]): AsyncGenerator<string> {
  const names = table.columns.flatMap(({ name }, at) =>
    Array.from({ length: spans[at] ?? 1 }, (_, piece) => (piece === 0 ? name : `${name} (part ${piece + 1})`)),
  );
  const letters = names.map((_, at) => columnLetters(at));
  let line = 0;
  const rowXml = (cells: Cell[], style: number): string => {
    line++;
    return `<row r="${line}">${cells.map((cell, at) => cellXml(`${letters[at]}${line}`, cell, style)).join('')}</row>`;
  };

  yield `${XML}<worksheet xmlns="${MAIN}"><dimension ref="A1:${letters.at(-1)}${table.rowCount + 1}"/>`;
  yield '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';
  yield `<cols><col min="1" max="${names.length}" width="18" customWidth="1"/></cols><sheetData>`;
  yield rowXml(names, HEADER_STYLE);
  const isSplit = names.length > spans.length;
  for await (const cells of table.rows())
    yield rowXml(isSplit ? cells.flatMap((cell, at) => spread(cell, spans[at] ?? 1)) : cells, TEXT_STYLE);
  yield '</sheetData></worksheet>';
}

function spread(cell: Cell, span: number): Cell[] {
  if (span === 1 || typeof cell !== 'string') return [cell, ...Array<Cell>(span - 1).fill(null)];
  const cutAt = (piece: number): number => {
    const at = piece * PIECE_LENGTH;
    return at > 0 && /[\udc00-\udfff]/.test(cell.charAt(at)) ? at + 1 : at;
  };
  return Array.from({ length: span }, (_, piece) => cell.slice(cutAt(piece), cutAt(piece + 1)));
}

function cellXml(reference: string, cell: Cell, textStyle: number): string {
  if (cell === null || cell === '') return '';
  if (typeof cell === 'boolean') return `<c r="${reference}" t="b"><v>${Number(cell)}</v></c>`;
  // A spreadsheet keeps 15 digits, so a longer whole number goes as text.
  if (typeof cell === 'number' && Math.abs(cell) < 1e15) return `<c r="${reference}"><v>${cell}</v></c>`;
  const text = escapeText(String(cell));
  return `<c r="${reference}" s="${textStyle}" t="inlineStr"><is><t xml:space="preserve">${text}</t></is></c>`;
}

/** Column 0 is `A`, and 26 is `AA`. */
function columnLetters(at: number): string {
  return (at < 26 ? '' : columnLetters(Math.floor(at / 26) - 1)) + String.fromCharCode(65 + (at % 26));
}

function fixedParts(): Record<string, string> {
  const links = (targets: Record<string, string>): string =>
    `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${Object.entries(targets)
      .map(([type, target], at) => `<Relationship Id="rId${at + 1}" Type="${LINKS}/${type}" Target="${target}"/>`)
      .join('')}</Relationships>`;
  const contentType = (part: string, type: string): string =>
    `<Override PartName="/${part}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const format = (numberFormat: number, font: number): string =>
    `<xf numFmtId="${numberFormat}" fontId="${font}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
  return {
    '[Content_Types].xml': [
      `<Types xmlns="${SCHEMAS}/package/2006/content-types">`,
      '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
      contentType('xl/workbook.xml', 'sheet.main'),
      contentType('xl/styles.xml', 'styles'),
      contentType(SHEET_PART, 'worksheet'),
      '</Types>',
    ].join(''),
    '_rels/.rels': links({ officeDocument: 'xl/workbook.xml' }),
    'xl/_rels/workbook.xml.rels': links({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
    'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${LINKS}"><sheets><sheet name="Results" sheetId="1" r:id="rId1"/></sheets></workbook>`,
    'xl/styles.xml': [
      `<styleSheet xmlns="${MAIN}">`,
      '<fonts><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>',
      '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>',
      '<borders><border/></borders>',
      '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>',
      `<cellXfs>${format(0, 0)}${format(49, 0)}${format(49, 1)}</cellXfs>`,
      '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>',
      '</styleSheet>',
    ].join(''),
  };
}
