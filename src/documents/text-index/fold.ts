// Folding drops what does not count when texts are compared: case, width, white space, and the style of quotes and dashes.
import type { Edit } from './layout.js';

export interface Folded {
  /** The text without what does not count. */
  text: string;
  /** Where each of its code units stood. */
  origins: number[];
  /** The end of each edit that left something, by its start. */
  editEnds?: Map<number, number>;
}

/** How many code units become a string at once. They are a call's arguments, of which there cannot be many more. */
const PIECE_LENGTH = 8192;
/** Up to this length, a loop takes less time than a call to the encoder. */
const FEW_UNITS = 100;
const SPACE = 32;

/** The text is read as if `edits` had been made to it. */
export function fold(text: string, edits: readonly Edit[]): Folded {
  const inBytes = text.length > FEW_UNITS && edits.every((edit) => !edit.text) && foldAscii(text, edits);
  if (inBytes) return inBytes;
  const folded: Folded = { text: '', origins: new Array(text.length) };
  let at = 0;
  for (const edit of edits) {
    if (edit.start < at) continue;
    append(folded, text, at, edit.start);
    if (edit.text) {
      const { length } = folded.text;
      append(folded, edit.text, 0, edit.text.length);
      folded.origins.fill(edit.start, length, folded.text.length);
      folded.editEnds = (folded.editEnds ?? new Map()).set(edit.start, edit.end);
    }
    at = edit.end;
  }
  append(folded, text, at, text.length);
  return folded;
}

const [encoder, decoder, bytes] = [new TextEncoder(), new TextDecoder(), new Uint8Array(PIECE_LENGTH)];

/** Most texts are a page or so of ASCII, which as bytes folds in half the time. Undefined for any other. */
function foldAscii(text: string, cuts: readonly Edit[]): Folded | undefined {
  const { read, written: size } = encoder.encodeInto(text, bytes);
  if (read !== text.length || size !== text.length) return undefined;
  let cutTo = 0;
  for (const { start, end } of cuts) {
    if (start < cutTo) continue;
    for (cutTo = start; cutTo < end; cutTo++) bytes[cutTo] = SPACE;
  }
  const origins = new Array<number>(size);
  let length = 0;
  for (let at = 0; at < size; at++) {
    const plain = ASCII[bytes[at] as number] as number;
    origins[length] = at;
    bytes[length] = plain;
    // The next character overwrites one that folds to nothing. A branch here would be mispredicted at each word.
    length += 1 + (plain >> 31);
  }
  return { text: decoder.decode(bytes.subarray(0, length)), origins };
}

function append(folded: Folded, text: string, start: number, end: number): void {
  const { origins } = folded;
  for (let at = start; at < end; ) {
    const [before, stop] = [folded.text.length, Math.min(end, at + PIECE_LENGTH)];
    const units = new Array<number>(stop - at);
    let length = 0;
    while (at < stop) {
      const unit = text.charCodeAt(at);
      if (unit < ASCII.length) {
        const plain = ASCII[unit] as number;
        if (plain >= 0) {
          origins[before + length] = at;
          units[length++] = plain;
        }
        at++;
        continue;
      }
      const code = text.codePointAt(at) as number;
      const plain = foldCharacter(code);
      for (let each = 0; each < plain.length; each++) {
        origins[before + length] = at;
        units[length++] = plain.charCodeAt(each);
      }
      at += code > 0xffff ? 2 : 1;
    }
    units.length = length;
    folded.text += String.fromCharCode.apply(null, units);
  }
}

const foldedCharacters = new Array<string | undefined>(0x10000);

function foldCharacter(code: number): string {
  const known = foldedCharacters[code];
  if (known !== undefined) return known;
  const plain = String.fromCodePoint(code)
    .normalize('NFKD')
    // By way of upper case, so that ß meets SS and a final sigma meets the other.
    .toUpperCase()
    .toLowerCase()
    .replace(/[\s\p{Cf}\u0640]/gu, '')
    .replace(/[\p{Quotation_Mark}`ʼ′]/gu, "'")
    .replace(/[\p{Pd}−]/gu, '-')
    .replace('、', ',')
    .replace('。', '.');
  if (code < foldedCharacters.length) foldedCharacters[code] = plain;
  return plain;
}

/** What each ASCII character folds to, or -1 if to nothing. */
const ASCII = Int8Array.from({ length: 128 }, (_, code) => foldCharacter(code).codePointAt(0) ?? -1);
