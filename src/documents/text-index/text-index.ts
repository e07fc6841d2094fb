import { dateKeysOf } from '../../core/dates.js';
import { readingsOf } from '../../core/numbers.js';
import { indexDates } from './dates.js';
import { withAsciiDigits } from './digits.js';
import { layoutOf, pagesOf } from './layout.js';
import { isNegative, NumberIndex } from './numbers.js';
import { PhraseIndex } from './phrases.js';
import { firstFrom, inTextOrder, type Range, rangesWithin } from './ranges.js';
import { cellsDownColumns } from './tables.js';

const AMOUNT = /^(-?)(\p{Sc}|[A-Z]{2,3})? ?(-?)(\d[\d.,'’ ]{0,30}?) ?(\p{Sc}|[A-Z]{2,3}|[%円元원])?$/u;
/** With no currency beside it, this may number a clause or a version, and then 1.1 is not 1.10. */
const CLAUSE = /^\d{1,3}\.0*[1-9]\d*$/;
const [UNIT_BEFORE, UNIT_AFTER] = [/(\p{Sc}|\b(EUR|USD|GBP|CHF|RM)) ?$/u, /^ ?(\p{Sc}|[%円元원]|(EUR|USD|GBP|CHF)\b)/u];
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d):(\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?$/;

/** The ways in which a string is looked for. The first that finds it counts. */
const STRING_SEARCHES = [
  'phrase',
  'amount',
  'date',
  'timestamp',
  'phraseInLayout',
  'phraseWithoutArticle',
  'phraseInColumn',
] as const;

/** One text in which values are looked up. Each index is built when it is first needed, and then serves all values. */
export class TextIndex {
  readonly #plain: string;
  /** What each search has found of a value, in the order of `STRING_SEARCHES`. A number has only one. */
  readonly #found = new Map<string | number, (readonly Range[] | undefined)[]>();
  #phrases?: PhraseIndex;
  #phrasesInLayout?: PhraseIndex;
  #columns?: { phrases: PhraseIndex; cells: (Range & { shift: number })[] };
  #numbers?: NumberIndex;
  #dates?: Map<string, Range[]>;
  #pages?: Range[];

  constructor(readonly text: string) {
    this.#plain = withAsciiDigits(text);
  }

  /** Every place where the value stands, in text order. */
  findAll(value: string | number, within?: Range): readonly Range[] {
    if (typeof value === 'number') return within ? rangesWithin(this.number(value), within) : this.number(value);
    const wanted = withAsciiDigits(value.trim());
    const found = this.#foundOf(wanted);
    for (const [at, search] of STRING_SEARCHES.entries()) {
      found[at] ??= this[search](wanted);
      const ranges = within ? rangesWithin(found[at], within) : found[at];
      if (ranges.length > 0) return ranges;
    }
    return [];
  }

  /** The page of an offset, from 1. Null if the text has no pages. */
  pageAt(offset: number): number | null {
    this.#pages ??= pagesOf(this.text);
    return firstFrom(this.#pages, offset + 1) || null;
  }

  /** Where the words stand, with nothing but white space between them. */
  phrase(wanted: string): readonly Range[] {
    const found = this.#foundOf(wanted);
    found[0] ??= this.#phraseIndex().findAll(wanted);
    return found[0];
  }

  #phraseIndex(): PhraseIndex {
    this.#phrases ??= new PhraseIndex(this.#plain);
    return this.#phrases;
  }

  private phraseInLayout(wanted: string): Range[] {
    if (!this.#phrasesInLayout) {
      const edits = layoutOf(this.#plain);
      this.#phrasesInLayout = edits.length > 0 ? new PhraseIndex(this.#plain, edits) : this.#phraseIndex();
    }
    return this.#phrasesInLayout.findAll(wanted, layoutOf(wanted));
  }

  /** After some prefixes, Arabic and Hebrew drop a letter of the article: للشركة is "to" and الشركة. */
  private phraseWithoutArticle(wanted: string): Range[] {
    const prefixes = /^ال\p{L}{2}/u.test(wanted) ? ['ل'] : /^ה\p{L}{2}/u.test(wanted) ? ['ל', 'ב', 'כ'] : [];
    return inTextOrder(prefixes.flatMap((prefix) => this.phrase(prefix + wanted.slice(1))));
  }

  /** Where the words go on in the cell below, as in an address that stands beside another. */
  private phraseInColumn(wanted: string): Range[] {
    if (!/\s/.test(wanted) || !this.#plain.includes(' | ')) return [];
    if (!this.#columns) {
      let text = '';
      const cells = cellsDownColumns(this.#plain).flatMap((column) => {
        text += '\0';
        return column.map(({ start, end }) => {
          const at = text.length;
          text += `${this.#plain.slice(start, end)} `;
          return { start: at, end: text.length, shift: start - at };
        });
      });
      this.#columns = { phrases: new PhraseIndex(text, layoutOf(text)), cells };
    }
    const { phrases, cells } = this.#columns;
    const shiftAt = (offset: number): number => cells[firstFrom(cells, offset + 1) - 1]?.shift ?? 0;
    const found = phrases.findAll(wanted, layoutOf(wanted));
    return inTextOrder(found.map(({ start, end }) => ({ start: start + shiftAt(start), end: end + shiftAt(end - 1) })));
  }

  /** A negative number is there without its sign too, as a discount is often asked for. */
  private number(wanted: number): readonly Range[] {
    const found = this.#foundOf(wanted);
    if (!found[0]) {
      this.#numbers ??= new NumberIndex(this.#plain, this.text);
      const ranges = this.#numbers.findAll(Math.abs(wanted));
      found[0] = inTextOrder(wanted < 0 ? ranges.filter((range) => isNegative(this.#plain, range)) : ranges);
    }
    return found[0];
  }

  /** A number given as text, perhaps with a currency, which must be in the source too. */
  private amount(wanted: string): readonly Range[] {
    const [, minus, prefix, innerMinus, digits = '', suffix] = AMOUNT.exec(wanted) ?? [];
    // Leading zeros make it a code, and 007 is not 7.
    if (!digits || /^0\d/.test(digits) || [prefix, suffix].some((unit) => unit && !this.#has(unit))) return [];
    const [reading] = readingsOf(digits);
    const ranges = reading === undefined ? [] : this.number(minus || innerMinus ? -reading : reading);
    return CLAUSE.test(wanted) ? ranges.filter((range) => !this.#mayBeClause(range)) : ranges;
  }

  #mayBeClause({ start, end }: Range): boolean {
    const [before, after] = [this.#plain.slice(Math.max(0, start - 5), start), this.#plain.slice(end, end + 5)];
    return CLAUSE.test(this.#plain.slice(start, end)) && !UNIT_BEFORE.test(before) && !UNIT_AFTER.test(after);
  }

  private date(wanted: string): Range[] {
    const ranges = dateKeysOf(wanted).flatMap((key) => {
      this.#dates ??= indexDates(this.#plain);
      return this.#dates.get(key) ?? [];
    });
    return inTextOrder(ranges);
  }

  /** Midnight is how a date alone looks as a timestamp. Any other time must be printed, by either clock. */
  private timestamp(wanted: string): Range[] {
    const [, day, hour, minute] = TIMESTAMP.exec(wanted) ?? [];
    if (!day) return [];
    const hours = [Number(hour), Number(hour) % 12 || 12].flatMap((each) => [`${each}`, `0${each}`]);
    const timeIsThere = `${hour}:${minute}` === '00:00' || hours.some((each) => this.#has(`${each}:${minute}`));
    return timeIsThere ? this.date(day) : [];
  }

  #has(words: string): boolean {
    return this.phrase(words).length > 0;
  }

  #foundOf(wanted: string | number): (readonly Range[] | undefined)[] {
    let found = this.#found.get(wanted);
    if (!found) {
      found = [];
      this.#found.set(wanted, found);
    }
    return found;
  }
}
