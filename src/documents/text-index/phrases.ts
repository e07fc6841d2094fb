import { isDigit } from './digits.js';
import { type Folded, fold } from './fold.js';
import type { Edit } from './layout.js';
import type { Range } from './ranges.js';
import { Substrings } from './substrings.js';

/** In scripts that put no spaces between words, any place may be a word's edge. */
const LETTER =
  /(?![\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{M}]/u;
/** What folding leaves of the end of a syllable: は is not in ば, nor 하 in 한. */
const SYLLABLE_END = /[\u3099\u309a\u1160-\u11ff]/;

/** Finds text whatever its case, width, white space and style of quotes and dashes, but never within a word or number. */
export class PhraseIndex {
  readonly #folded: Folded;
  readonly #substrings: Substrings;

  /** The text is read as if `edits` had been made to it. */
  constructor(
    private readonly text: string,
    edits: readonly Edit[] = [],
  ) {
    this.#folded = fold(text, edits);
    this.#substrings = new Substrings(this.#folded.text);
  }

  findAll(wanted: string, edits: readonly Edit[] = []): Range[] {
    const needle = fold(wanted, edits).text;
    if (!needle) return [];
    const { text, origins, editEnds } = this.#folded;
    const found: Range[] = [];
    for (const at of this.#substrings.offsetsOf(needle)) {
      const [start, last] = [origins[at] as number, origins[at + needle.length - 1] as number];
      const end = editEnds?.get(last) ?? last + ((this.text.codePointAt(last) as number) > 0xffff ? 2 : 1);
      const isWhole =
        (isEdge(this.text, start) || (needle.length > 2 && followsPrefix(this.text, start))) &&
        isEdge(this.text, end) &&
        !SYLLABLE_END.test(text.charAt(at + needle.length));
      if (isWhole && !this.#joinsNumbers(wanted, needle, at)) found.push({ start, end });
    }
    return found;
  }

  /** A quantity of 1 beside a price of 5.00 is no 15.00. A long run of digits, as in a phone number, may be spaced. */
  #joinsNumbers(wanted: string, needle: string, at: number): boolean {
    const { origins } = this.#folded;
    for (let next = 1; next < needle.length; next++) {
      const isApart = (origins[at + next] as number) - (origins[at + next - 1] as number) > 1;
      if (isApart && isDigit(needle, next - 1) && isDigit(needle, next)) return !/\d\s+\d|\d{7}/.test(wanted);
    }
    return false;
  }
}

function isEdge(text: string, at: number): boolean {
  if (text.charCodeAt(at - 1) <= 32 || text.charCodeAt(at) <= 32) return true;
  if (LETTER.test(text.charAt(at - 1)) && LETTER.test(text.charAt(at))) return false;
  const [before, after] = [text.slice(Math.max(0, at - 2), at), text.slice(at, at + 2)];
  return !((/\d[.,]?$/.test(before) && /^\d/.test(after)) || (/\d$/.test(before) && /^[.,]\d/.test(after)));
}

/** Hebrew and Arabic write words such as "and", "the" and "to" as the first letters of the next word. */
function followsPrefix(text: string, at: number): boolean {
  const before = text.slice(Math.max(0, at - 12), at).replace(/\p{M}/gu, '');
  return /(?<!\p{L})(?=\p{L})(ו?([כמ]?ש)?[בכלמ]?ה?|[وف]?([بك]?(ال)?|لل?))$/u.test(before);
}
