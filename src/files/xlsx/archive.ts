import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { Parser } from 'htmlparser2';
import yauzl from 'yauzl';
import { UsageError } from '../../core/errors.js';
import { messageOf } from '../../core/text.js';
import { MAX_NESTING, MAX_ROW_SIZE, type Source, TOO_LARGE } from '../record.js';

export type Attributes = Record<string, string | undefined>;

/** Sees each element, without its namespace prefix. `text` is what stands between its last child and its end. */
export interface XmlVisitor<Item> {
  open?(name: string, attributes: Attributes): Item | undefined;
  close?(name: string, text: string): Item | undefined;
}

/** Streams one XML part of a workbook, and yields whatever the visitor returns. A missing part yields nothing. */
export async function* readPart<Item>(source: Source, part: string, visitor: XmlVisitor<Item>): AsyncGenerator<Item> {
  const items: Item[] = [];
  const keep = (item: Item | undefined): void => {
    if (item !== undefined) items.push(item);
  };
  const localName = (name: string): string => name.slice(name.indexOf(':') + 1);
  let text = '';
  let depth = 0;
  const parser = new Parser(
    {
      onopentag(name, attributes) {
        if (++depth > MAX_NESTING) throw damaged(source, `${part} is nested too deeply`);
        text = '';
        keep(visitor.open?.(localName(name), attributes));
      },
      ontext(more) {
        text += more;
      },
      onclosetag(name) {
        depth--;
        keep(visitor.close?.(localName(name), text));
      },
    },
    { xmlMode: true },
  );

  let sinceLastItem = 0;
  for await (const chunk of textOfPart(source, part)) {
    parser.write(chunk);
    sinceLastItem = items.length > 0 ? 0 : sinceLastItem + chunk.length;
    if (sinceLastItem > MAX_ROW_SIZE)
      throw new UsageError(`${source.name} has a row that cannot be read. ${TOO_LARGE}`);
    yield* items.splice(0);
  }
  if (depth > 0) throw damaged(source, `${part} is cut short`);
}

/** Every element of a small part, in order. */
export async function elementsOf(source: Source, part: string): Promise<{ name: string; attributes: Attributes }[]> {
  const elements = [];
  for await (const element of readPart(source, part, { open: (name, attributes) => ({ name, attributes }) }))
    elements.push(element);
  return elements;
}

async function* textOfPart(source: Source, part: string): AsyncGenerator<string> {
  let zip: yauzl.ZipFile | undefined;
  try {
    zip = await promisify<string, yauzl.Options, yauzl.ZipFile>(yauzl.open)(source.path, {
      lazyEntries: true,
      autoClose: false,
    });
    const entry = await findEntry(zip, part);
    if (!entry) return;
    const stream = await promisify<yauzl.Entry, Readable>(zip.openReadStream).call(zip, entry);
    yield* stream.setEncoding('utf8');
  } catch (error) {
    throw damaged(source, messageOf(error));
  } finally {
    zip?.close();
  }
}

function findEntry(zip: yauzl.ZipFile, part: string): Promise<yauzl.Entry | undefined> {
  return new Promise((resolve, reject) => {
    zip.on('entry', (entry: yauzl.Entry) => {
      if (entry.fileName.toLowerCase() === part.toLowerCase()) resolve(entry);
      else zip.readEntry();
    });
    zip.on('end', () => resolve(undefined));
    zip.on('error', reject);
    zip.readEntry();
  });
}

function damaged(source: Source, detail: string): UsageError {
  return new UsageError(`${source.name} is not a sound xlsx file (${detail}). Save it again, as xlsx or CSV.`);
}
