import type { Numeral } from './draft.js';

/** A double keeps any number of this many significant digits. */
const SURE_DIGITS = 15;
/** From here on, a double may not keep cents. */
const LARGE = 1e13;

/** In English, a little more than one; in German, more than a thousand. */
const POINT_OR_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;
const PRINTED = /\d(?:[.,]?\d)*/g;
const CURRENCY_BEFORE = /(?:\p{Sc}|\b[A-Z]{3}|\bRp\.?|\bkr\.?)\s?-?$/u;
const CURRENCY_AFTER = /^\s?(?:\p{Sc}|[A-Z]{3}\b|[Ee]uros?\b|kr\b|,-)/u;

/**
 * Whether a double holds the number with every digit. A large one with many digits does not count even if it does:
 * it is what is left of a longer one, where a provider parsed the JSON first.
 */
export function fitsDouble(text: string): boolean {
  const [number, digits] = [Number(text), significantDigits(text)];
  if (!Number.isFinite(number) || digits !== significantDigits(String(number))) return false;
  return digits.length <= SURE_DIGITS || Math.abs(number) < LARGE || Number.isSafeInteger(number);
}

/** Whether a string can mean only one number, which prints as it does. Not so "007", "1e3", "1.250" or a long id. */
export function isPlainNumber(text: string): boolean {
  return /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/.test(text) && !POINT_OR_THOUSANDS.test(text) && fitsDouble(text);
}

function significantDigits(text: string): string {
  const digits = text.replace(/e.*|\D/gi, '');
  return /[1-9](?:\d*[1-9])?/.exec(digits)?.[0] ?? '';
}

/** Reads the numbers of a reply beside the text that they may have been copied from. */
export class NumeralReader {
  /** Each number as the source prints it, and whether it stands beside a currency. */
  #printed?: Map<string, boolean>;
  #grouped?: { starts: Set<string>; hasDecimalCommas: boolean };

  /** `reparsed` says that the provider has parsed the JSON and written it again, which drops the zeros of `1.250`. */
  constructor(
    private readonly source: string,
    private readonly reparsed = false,
  ) {}

  /**
   * The source's spelling, if the number is a copy of one whose separator JSON may read otherwise. No one who means
   * 1.25 euros writes `1.250`, and `[1,250]` is two numbers.
   */
  copiedSeparator({ text, run }: Numeral, wantsInteger: boolean): string | undefined {
    if (run !== text) return this.#numbers.get(run.replace('-', '')) ? run : undefined;
    const mayHaveLostZeros =
      this.reparsed && !wantsInteger && /^-?\d{1,3}(?:\.\d\d?)?$/.test(text) && !this.#prints(text);
    const written = mayHaveLostZeros ? Number(text).toFixed(3) : text;
    if (!POINT_OR_THOUSANDS.test(written)) return undefined;
    const digits = written.replace('-', '');
    const isMoney = this.#numbers.get(digits);
    if (isMoney === undefined) return this.#grouping.starts.has(digits) ? written : undefined;
    const isInDoubt = written.endsWith('0') && (isMoney || wantsInteger);
    return isInDoubt || this.#grouping.hasDecimalCommas ? written : undefined;
  }

  /** Whether the digits can stand as text. Where a provider parsed the JSON first, `1.50` arrives as `1.5`. */
  isIntact({ text }: Numeral): boolean {
    if (text !== String(Number(text)) || Number.isSafeInteger(Number(text))) return true;
    const digits = text.replace('-', '');
    if (this.#numbers.has(digits)) return true;
    return fitsDouble(text) && !text.includes('e') && !['0', '00'].some((zeros) => this.#numbers.has(digits + zeros));
  }

  /** Whether the source has this very value, with a point or a comma before any decimals. */
  #prints(text: string): boolean {
    const forms = [text, Number(text).toFixed(1), Number(text).toFixed(2)].filter(
      (form) => Number(form) === Number(text),
    );
    return forms
      .map((form) => form.replace('-', ''))
      .some((form) => this.#numbers.has(form) || this.#numbers.has(form.replace('.', ',')));
  }

  /** What shows that the source's points separate thousands: the `1.250` of `1.250,00`, or amounts such as `3,50 €` alone. */
  get #grouping(): { starts: Set<string>; hasDecimalCommas: boolean } {
    if (this.#grouped) return this.#grouped;
    const numbers = [...this.#numbers.keys()];
    const hasCents = (pattern: RegExp): boolean =>
      numbers.some((number) => this.#numbers.get(number) && pattern.test(number));
    this.#grouped = {
      starts: new Set(numbers.flatMap((number) => /^\d{1,3}\.\d{3}(?=,\d|\.\d{3})/.exec(number) ?? [])),
      hasDecimalCommas: hasCents(/,\d\d$/) && !hasCents(/\.\d\d$/),
    };
    return this.#grouped;
  }

  get #numbers(): Map<string, boolean> {
    if (this.#printed) return this.#printed;
    this.#printed = new Map();
    const source = this.source.normalize('NFKC');
    for (const { 0: number, index } of source.matchAll(PRINTED)) {
      const end = index + number.length;
      const [before, after] = [source.slice(Math.max(0, index - 6), index), source.slice(end, end + 7)];
      if (!this.#printed.get(number))
        this.#printed.set(number, CURRENCY_BEFORE.test(before) || CURRENCY_AFTER.test(after));
    }
    return this.#printed;
  }
}
