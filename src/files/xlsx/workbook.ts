import { writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { UsageError } from '../../core/errors.js';
import { gathered } from '../atomic.js';
import { withPlainLineEnds } from '../encoding.js';
import type { Source } from '../record.js';
import type { TempFolder } from '../temp-folder.js';
import { elementsOf, readPart } from './archive.js';
import { type NumberStyle, numberStyleOf, unescapeText } from './cell-text.js';

export interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

/** All that it takes to read the cells of any sheet. */
export interface Workbook {
  source: Source;
  sheets: Sheet[];
  styles: NumberStyle[];
  countsFrom1904: boolean;
  /**
   * Cells refer to their text by number, so most of a workbook's text must be at hand at once. It waits in a file,
   * where text `n` runs from byte `offsets[n]` to `offsets[n + 1]`.
   */
  strings: { path: string; offsets: number[] };
}

export async function readWorkbook(source: Source, temp: TempFolder): Promise<Workbook> {
  const main = (await linksOf(source, '')).find(({ type }) => type === 'officeDocument')?.part;
  const elements = main?.endsWith('.xml') ? await elementsOf(source, main) : [];
  if (!main || elements[0]?.name !== 'workbook')
    throw new UsageError(
      `${source.name} is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV.`,
    );

  const links = await linksOf(source, main);
  const partOf = (type: string): string => links.find((link) => link.type === type)?.part ?? '';
  const sheets = elements.flatMap(({ name, attributes }) => {
    const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
    const link = links.find((each) => each.id === id && each.type === 'worksheet');
    if (name !== 'sheet' || !link) return [];
    return { name: attributes.name ?? '', part: link.part, isHidden: /hidden/i.test(attributes.state ?? '') };
  });
  return {
    source,
    sheets,
    styles: await readStyles(source, partOf('styles')),
    countsFrom1904: elements.some(({ attributes }) => attributes.date1904 === '1' || attributes.date1904 === 'true'),
    strings: await spoolStrings(source, partOf('sharedStrings'), await temp.file('strings')),
  };
}

async function linksOf(source: Source, part: string): Promise<{ id: string; type: string; part: string }[]> {
  const folder = posix.dirname(part);
  const elements = await elementsOf(source, posix.join(folder, '_rels', `${posix.basename(part)}.rels`));
  return elements.map(({ attributes: { Id = '', Type = '', Target = '' } }) => ({
    id: Id,
    type: posix.basename(Type),
    part: Target.startsWith('/') ? Target.slice(1) : posix.join(folder, Target),
  }));
}

async function readStyles(source: Source, part: string): Promise<NumberStyle[]> {
  const elements = await elementsOf(source, part);
  const cellFormatsAt = elements.findIndex(({ name }) => name === 'cellXfs');
  const codes = new Map(
    elements
      .slice(0, cellFormatsAt)
      .filter(({ name }) => name === 'numFmt')
      .map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
  );
  return elements
    .slice(cellFormatsAt)
    .filter(({ name }) => name === 'xf')
    .map(({ attributes: { numFmtId } }) => numberStyleOf(Number(numFmtId), codes.get(numFmtId)));
}

/** Gathers a text from its differently formatted runs, leaving out phonetic guides. */
export class RichText {
  #text = '';
  #last = '';

  close(name: string, text: string): void {
    if (name === 't') {
      this.#text += this.#last;
      this.#last = text;
    } else if (name === 'rPh') this.#last = '';
  }

  take(): string {
    const text = this.#text + this.#last;
    this.#text = this.#last = '';
    return withPlainLineEnds(unescapeText(text));
  }
}

async function spoolStrings(source: Source, part: string, path: string): Promise<Workbook['strings']> {
  const offsets = [0];
  let size = 0;
  const richText = new RichText();
  const strings = readPart(source, part, {
    close(name, text) {
      richText.close(name, text);
      if (name !== 'si') return undefined;
      const bytes = Buffer.from(richText.take());
      size += bytes.length;
      offsets.push(size);
      return bytes;
    },
  });
  await writeFile(path, gathered(strings));
  return { path, offsets };
}
