import { isAscii } from 'node:buffer';
import { createReadStream } from 'node:fs';
import iconv from 'iconv-lite';
import { UsageError } from '../../core/errors.js';

/** Gives a file's bytes from the start, each time that it is called. */
type Blocks = () => AsyncIterable<Buffer> | Iterable<Buffer>;

export interface TextFile {
  name: string;
  /** The text from its start, without a byte-order mark, and with `\n` for every kind of line end. */
  chunks(): AsyncIterable<string>;
  /** What is wrong with a piece of this text, if it holds bytes that could not be decoded. */
  damageIn(text: string): string | undefined;
}

const READ_UNASKED = ['utf-8', 'utf-8-sig', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32', 'windows-1252'];
/** A detector tells these from Western text far better than from each other, so the user names them. */
const ASKED_FOR = ['cp874', 'cp1251', 'cp1253', 'cp1255', 'cp1256', 'koi8-r', 'cp932', 'gb18030', 'cp949', 'big5'];
/** A file in one of these reads as Windows-1252 with no error, and with the wrong accents. */
const OTHER_LATIN = ['cp1250', 'iso-8859-2', 'cp1254', 'cp1257', 'mac-roman', 'cp850'];
/** The bytes of a word in any of them. Quotes, dashes and other signs that they share are no part of one. */
const WORD = /[a-zA-Z\x81-\x83\x86-\x90\x9a-\x9f\xa1-\xa8\xaa\xaf\xb1-\xba\xbc-\xff]{4,}/g;

/** `given` is the encoding that the user has named, and `declared` one that the file itself names. */
export async function openText(name: string, blocks: Blocks, given?: string, declared?: string): Promise<TextFile> {
  if (given !== undefined && !iconv.encodingExists(given))
    throw new UsageError(
      `Unknown encoding "${given}". Give the "encoding" option a name such as utf-8, windows-1252 or shift_jis.`,
    );
  const sample = await sampleOf(blocks);
  const named = given ?? (sample && believed(declared));
  const encoding = named ?? (sample ? await encodingOf(sample, name) : 'utf-8');
  const damage = `It holds bytes that are not ${encoding}. Save the file as UTF-8, or name its encoding with the "encoding" option.`;
  // In UTF-16 and clean UTF-8, a replacement character is the file's own.
  const mayBeDamaged = sample && !/^utf-?(16|32)/i.test(encoding);
  return {
    name,
    chunks: () => decode(blocks, encoding),
    damageIn: (text) => (mayBeDamaged && text.includes('\ufffd') ? damage : undefined),
  };
}

/** For a file that is not clean UTF-8. One that claims to be ASCII or UTF-8 is wrong, and browsers read Latin-1 as Windows-1252. */
function believed(declared = ''): string | undefined {
  if (/^(utf-?8|(us-)?ascii)$/i.test(declared) || !iconv.encodingExists(declared)) return undefined;
  return /^(iso-?8859-1|latin1)$/i.test(declared) ? 'windows-1252' : declared;
}

/** The text of a file that is one row. */
export async function wholeText(bytes: Buffer, given?: string, declared?: string): Promise<string> {
  // Japanese mail keeps to seven bits, and iconv-lite does not know its encoding.
  if (/^iso-2022-jp/i.test(given ?? declared ?? ''))
    return withPlainLineEnds(new TextDecoder('iso-2022-jp').decode(bytes));
  const size = 2 ** 16;
  const blocks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const file = await openText('It', () => blocks, given, declared);
  let text = '';
  for await (const chunk of file.chunks()) text += chunk;
  const damage = file.damageIn(text);
  if (damage) throw new UsageError(damage);
  return text;
}

/** Nothing for clean UTF-8. Otherwise the first block that shows the encoding, which may be the file's last. */
async function sampleOf(blocks: Blocks): Promise<Buffer | undefined> {
  const utf8 = new TextDecoder('utf-8', { fatal: true });
  let sample: Buffer | undefined;
  try {
    for await (const block of blocks()) {
      if (!isAscii(block)) sample ??= block;
      else if (!sample && !block.includes(0)) continue;
      if (/\0.?\0/.test(utf8.decode(block, { stream: true }))) return sample ?? block;
    }
    return void utf8.decode();
  } catch {
    return sample;
  }
}

async function encodingOf(sample: Buffer, name: string): Promise<string> {
  // A file that begins as UTF-8 stays so. The detector would garble all of it for one row in another encoding.
  if (/^[ -~\t\r\n]*[\xa0-\ufffc]/.test(sample.toString())) return 'utf-8';
  const { detect } = await import('jschardet');
  const encoding = detect(sample, { detectEncodings: [...READ_UNASKED, ...ASKED_FOR] }).encoding?.toLowerCase();
  // The decoder finds the byte order itself.
  if (encoding?.startsWith('utf-')) return encoding.replace(/-(sig|le|be)$/, '');
  if (encoding === 'windows-1252' || isWestern(iconv.decode(sample, 'windows-1252'))) {
    await refuseOtherLatin(sample, name);
    return 'windows-1252';
  }
  throw new UsageError(
    encoding
      ? `${name} is neither UTF-8 nor Western European text, and may be ${encoding}. Save it as UTF-8, or name its encoding with the "encoding" option.`
      : `${name} is not text, or needs the "encoding" option. Give a table, JSON, a document or an image.`,
  );
}

/** Only words with accents tell Latin code pages apart. Among plain ones the detector sees no difference. */
async function refuseOtherLatin(sample: Buffer, name: string): Promise<void> {
  const words = new Set(sample.toString('latin1').match(WORD));
  const accented = [...words].filter((word) => /[a-z]/i.test(word) && /[^a-z]/i.test(word));
  if (accented.length === 0) return;
  const bytes = Buffer.from(accented.join(' '), 'latin1');
  const { detectAll } = await import('jschardet');
  const readings = detectAll(bytes, { detectEncodings: ['windows-1252', ...OTHER_LATIN], minimumThreshold: 0 }).map(
    ({ encoding, confidence }) => ({
      encoding,
      confidence,
      words: iconv.decode(bytes, encoding ?? 'latin1').split(' '),
    }),
  );
  const western = iconv.decode(bytes, 'windows-1252').split(' ');
  const [best, asWestern] = [readings[0], readings.find(({ words }) => words.join() === western.join())];
  // By chance, a few Western words can look several times more like another language's.
  const lead = 1.7 + 3 / accented.length;
  if (!best?.encoding || best.confidence <= lead * (asWestern?.confidence ?? 0)) return;
  const at = best.words.findIndex((word, index) => word !== western[index]);
  throw new UsageError(
    `${name} is not UTF-8, and may be ${best.encoding} ("${best.words[at]}") or Windows-1252 ("${western[at]}"). Save it as UTF-8, or name its encoding with the "encoding" option.`,
  );
}

/** The detector needs more than a few accents. In Western text they stand within Latin words, and other scripts come in runs. */
function isWestern(text: string): boolean {
  const accents = /(?<=[a-z])[À-ÿŠšŽžŒœ]{1,2}(?![À-ÿ])|(?<![À-ÿ])[À-ÿŠŽŒ]{1,2}(?=[a-z]{2})|(?<=\w )[àéè](?= \w)/gi;
  const signs = /(?<![^\t-~])[€£§°ºª«»‘’“”–—…•©®™±²³µ·½¼¾¿¡\xa0]{1,2}(?![^\t-~])/g;
  return !/[^\t-\r -~]/.test(text.replace(accents, 'a').replace(signs, ''));
}

async function* decode(blocks: Blocks, encoding: string): AsyncGenerator<string> {
  // Node 20's own TextDecoder reads Windows-1252 as Latin-1, which loses the euro sign and curly quotes.
  const decoder = iconv.getDecoder(encoding as iconv.Encoding);
  let held = '';
  for await (const bytes of blocks()) {
    const text = held + decoder.write(bytes);
    held = text.endsWith('\r') ? '\r' : '';
    yield withPlainLineEnds(held ? text.slice(0, -1) : text);
  }
  yield withPlainLineEnds(held + (decoder.end() ?? ''));
}

export function withPlainLineEnds(text: string): string {
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}

/** A file's first kilobyte. */
export async function readHead(path: string): Promise<Buffer> {
  return Buffer.concat(await createReadStream(path, { end: 1023 }).toArray());
}

/** Whether a line is the edge of a Markdown code block, as around data copied from a chat. */
export function isFence(line: string): boolean {
  return /^```\w*\s*$/.test(line);
}
