import { UsageError } from '../core/errors.js';
import { csvCutter, NO_DELIMITER } from './csv-cutter.js';
import type { TextFile } from './encoding.js';
import { findHeader, type Header, type TableRow } from './header.js';
import { piecesOf } from './pieces.js';
import type { InputOptions, Records } from './record.js';
import { tableRecords } from './table.js';

const DELIMITERS = ['\t', ',', ';', '|'];

/** The first line by which a file tells Excel its delimiter. */
const SEP_LINE = /^"?sep=(.)"?[,;\t]*\n/i;

interface Reading {
  delimiter: string;
  header: Header | undefined;
}

/** CSV and TSV. `start` is the beginning of the text. */
export async function openDelimited(file: TextFile, start: string, options: InputOptions): Promise<Records> {
  const declared = SEP_LINE.exec(start)?.[1];
  async function* rowsBy(delimiter: string): AsyncGenerator<TableRow> {
    for await (const row of piecesOf(file, csvCutter(delimiter))) if (!declared || row.line > 1) yield row;
  }
  const readBy = async (delimiter: string): Promise<Reading> => ({
    delimiter,
    header: await findHeader(rowsBy(delimiter), options),
  });

  const given = delimiterOf(options) ?? declared;
  const { delimiter, header } = given ? await readBy(given) : await bestReading(file.name, readBy);
  const table = { name: file.name, rows: () => rowsBy(delimiter), where: (line: number) => `line ${line}` };
  return tableRecords({ ...table, isDelimited: true }, header, options.headerRow);
}

function delimiterOf({ delimiter, format }: InputOptions): string | undefined {
  if (delimiter === undefined) return format === 'tsv' ? '\t' : undefined;
  if (/^(tab|\\t)$/i.test(delimiter)) return '\t';
  if (/^[^"\r\n]$/.test(delimiter)) return delimiter;
  throw new UsageError(`--delimiter takes one character, such as ";", or the word tab, not "${delimiter}".`);
}

/** Tries each delimiter. One that does not split the header is just text, however often the rows hold it. */
async function bestReading(name: string, readBy: (delimiter: string) => Promise<Reading>): Promise<Reading> {
  const readings: (Reading & { header: Header })[] = [];
  for (const each of DELIMITERS) {
    const { delimiter, header } = await readBy(each);
    if (header && (header.cells.length > 1 || (header.rivalLine && header.usualWidth > 1)))
      readings.push({ delimiter, header });
  }
  const rank = ({ header: a }: { header: Header }, { header: b }: { header: Header }): number =>
    b.matches - a.matches || b.fit - a.fit || b.cells.length - a.cells.length;
  const [best, second] = readings.sort(rank);

  const whole = await readBy(NO_DELIMITER);
  if (!best || (whole.header?.matches ?? 0) > best.header.matches) return whole;
  if (second && rank(best, second) === 0 && best.delimiter !== '\t')
    throw new UsageError(
      `${name}, line ${best.header.line}: both "${best.delimiter}" and "${second.delimiter}" could separate the columns. ` +
        'Say which with --delimiter.',
    );
  return best;
}
