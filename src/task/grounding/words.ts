/** Characters `start` up to `end` of a text. */
export type Range = { start: number; end: number };

/** In scripts that put no spaces between words, any place may be a word's edge. */
const LETTER =
  /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}])[\p{L}\p{M}]/u;

/** Finds text whatever its case, white space and style of quotes and dashes, but never as a part of a word or number. */
export function indexWords(text: string): (wanted: string) => Range | undefined {
  const { folded, origins } = fold(text);
  return (wanted) => {
    const needle = fold(wanted).folded;
    if (!needle) return undefined;
    for (let at = folded.indexOf(needle); at >= 0; at = folded.indexOf(needle, at + 1)) {
      const [start = 0, last = 0] = [origins[at], origins[at + needle.length - 1]];
      const end = last + ((text.codePointAt(last) ?? 0) > 0xffff ? 2 : 1);
      if (isEdge(text, start) && isEdge(text, end) && !joinsNumbers(wanted, text.slice(start, end)))
        return { start, end };
    }
    return undefined;
  };
}

function isEdge(text: string, at: number): boolean {
  if (LETTER.test(text.charAt(at - 1)) && LETTER.test(text.charAt(at))) return false;
  const [before, after] = [text.slice(Math.max(0, at - 2), at), text.slice(at, at + 2)];
  return !((/\d[.,]?$/.test(before) && /^\d/.test(after)) || (/\d$/.test(before) && /^[.,]\d/.test(after)));
}

/** A quantity of 1 beside a price of 5.00 is no 15.00. A long run of digits, as in a phone number, may be spaced. */
function joinsNumbers(wanted: string, found: string): boolean {
  return /\d\s+\d/.test(found) && !/\d\s+\d|\d{7}/.test(wanted);
}

/** The text without what does not count, and for each character that is left, where it stood. */
function fold(text: string): { folded: string; origins: Uint32Array } {
  const known = new Map<number, string>();
  let origins = new Uint32Array(text.length + 32);
  let units = new Uint16Array(origins.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.codePointAt(at) ?? 0;
    let plain = known.get(code);
    if (plain === undefined) {
      plain = foldCharacter(String.fromCodePoint(code));
      known.set(code, plain);
    }
    if (length + plain.length > units.length) {
      const [oldOrigins, oldUnits] = [origins, units];
      [origins, units] = [new Uint32Array(units.length * 2), new Uint16Array(units.length * 2)];
      origins.set(oldOrigins);
      units.set(oldUnits);
    }
    for (let unit = 0; unit < plain.length; unit++, length++) {
      units[length] = plain.charCodeAt(unit);
      origins[length] = at;
    }
    if (code > 0xffff) at++;
  }
  return { folded: Buffer.from(units.buffer, 0, length * 2).toString('utf16le'), origins };
}

function foldCharacter(character: string): string {
  // By way of upper case, so that ß meets SS and a final sigma meets the other.
  const plain = character.normalize('NFKD').toUpperCase().toLowerCase();
  return plain
    .replace(/[\s\p{Cf}]/gu, '')
    .replace(/[‘’`]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[\p{Pd}−]/gu, '-');
}
