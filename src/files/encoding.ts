import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import iconv from 'iconv-lite';
import { UsageError } from '../core/errors.js';
import type { Source } from './record.js';

export interface TextFile {
  name: string;
  /** The text from its start, without a byte-order mark, and with `\n` for every kind of line end. */
  chunks(): AsyncIterable<string>;
  /** What is wrong with a piece of this text, if it holds bytes that could not be decoded. */
  damageIn(text: string): string | undefined;
}

/** Reads the whole file to learn its encoding, since the first telling byte may be the last. */
export async function openText({ path, name }: Source, given?: string): Promise<TextFile> {
  if (given !== undefined && !iconv.encodingExists(given))
    throw new UsageError(`Unknown --encoding "${given}". Use a name such as utf-8, windows-1252 or shift_jis.`);

  const head = await readHead(path);
  const declared = given ?? unicodeEncodingOf(head);
  if (declared === undefined && isBinary(head))
    throw new UsageError(`${name} is not text. Give CSV, TSV, JSON Lines, JSON, xlsx, a PDF or an image.`);
  const mayBeUtf8 = declared === undefined || /^utf-?8$/i.test(declared);
  const isCleanUtf8 = mayBeUtf8 && (await holdsOnlyUtf8(path));
  const encoding = isCleanUtf8 ? 'utf-8' : (declared ?? (await guessEncoding(path)));
  if (encoding === undefined)
    throw new UsageError(
      `${name} is neither UTF-8 nor Western European text. Save it as UTF-8, or name its encoding with --encoding, ` +
        'such as windows-1251, shift_jis, gbk or euc-kr.',
    );

  // In UTF-16 and clean UTF-8, a replacement character is the file's own.
  const mayBeDamaged = !isCleanUtf8 && !/^utf-?(16|32)/i.test(encoding);
  return {
    name,
    chunks: () => decode(path, encoding),
    damageIn: (text) =>
      mayBeDamaged && text.includes('\ufffd')
        ? `It holds bytes that are not ${encoding}. Save the file as UTF-8, or name its encoding with --encoding.`
        : undefined,
  };
}

/** A file's first kilobyte. */
export async function readHead(path: string): Promise<Buffer> {
  return Buffer.concat(await createReadStream(path, { end: 1023 }).toArray());
}

function bytesOf(path: string): AsyncIterable<Buffer> {
  return createReadStream(path);
}

async function* decode(path: string, encoding: string): AsyncGenerator<string> {
  // Node 20's own TextDecoder reads Windows-1252 as Latin-1, which loses the euro sign and curly quotes.
  const decoder = iconv.getDecoder(encoding as iconv.Encoding);
  let held = '';
  for await (const bytes of bytesOf(path)) {
    const text = held + decoder.write(bytes);
    held = text.endsWith('\r') ? '\r' : '';
    yield withPlainLineEnds(held ? text.slice(0, -1) : text);
  }
  yield withPlainLineEnds(held + (decoder.end() ?? ''));
}

export function withPlainLineEnds(text: string): string {
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

const BYTE_ORDER_MARKS = [
  ['efbbbf', 'utf-8'],
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
] as const;

function unicodeEncodingOf(head: Buffer): string | undefined {
  const start = head.toString('hex', 0, 4);
  const marked = BYTE_ORDER_MARKS.find(([mark]) => start.startsWith(mark));
  if (marked) return marked[1];

  // Unmarked UTF-16 shows in its ASCII characters, whose zero bytes all fall on the same side.
  const zerosAt = (parity: number): number => head.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  if (Math.max(even, odd) < Math.max(3, head.length / 50)) return undefined;
  if (odd > even * 4) return 'utf-16le';
  return even > odd * 4 ? 'utf-16be' : undefined;
}

function isBinary(head: Buffer): boolean {
  // A few NULs pass, because fixed-width exports leave them in text.
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 27)).length;
  return controls > Math.max(2, head.length / 20);
}

async function holdsOnlyUtf8(path: string): Promise<boolean> {
  let held = Buffer.alloc(0);
  for await (const chunk of bytesOf(path)) {
    const bytes = Buffer.concat([held, chunk]);
    // The last character may go on in the next chunk, so it waits for that.
    const lastStart = bytes.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
    if (lastStart < 0 || !isUtf8(bytes.subarray(0, lastStart))) return false;
    held = bytes.subarray(lastStart);
  }
  return isUtf8(held);
}

/** Western text has its accents one or two at a time, and hardly uses these bytes. Other scripts come in long runs. */
const NOT_WESTERN = /[\x81\x83\x88\x8d\x8f\x90\x98\x9d]|[\x80-\xff]{4}|[\xc0-\xff]{3}/;

/** For a file that is not clean UTF-8: damaged UTF-8, Windows-1252, or something that only the user can name. */
async function guessEncoding(path: string): Promise<string | undefined> {
  const runs = { utf8: 0, western: 0, other: 0 };
  for await (const bytes of bytesOf(path))
    for (const [run] of bytes.toString('latin1').matchAll(/[\x80-\xff]+/g))
      runs[isUtf8(Buffer.from(run, 'latin1')) ? 'utf8' : NOT_WESTERN.test(run) ? 'other' : 'western']++;

  if (runs.other * 4 > runs.western + runs.utf8) return undefined;
  // Windows-1252 is valid UTF-8 only by rare accident.
  return runs.utf8 * 20 > runs.western ? 'utf-8' : 'windows-1252';
}
