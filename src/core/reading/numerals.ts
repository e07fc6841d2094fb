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

  constructor(private readonly source: string) {}

  /**
   * The source's spelling, if the number is a copy of one whose separator JSON may read otherwise. No one who means
   * 1.25 euros writes `1.250`, and `[1,250]` is two numbers.
   */
  copiedSeparator({ text, run }: Numeral, wantsInteger: boolean): string | undefined {
    const isInDoubt = run !== text || (POINT_OR_THOUSANDS.test(text) && text.endsWith('0'));
    if (!isInDoubt) return undefined;
    const isMoney = this.#numbers.get(run.replace('-', ''));
    return isMoney || (isMoney === false && wantsInteger && run === text) ? run : undefined;
  }

  /** Whether the digits can stand as text. Where a provider parsed the JSON first, `1.50` arrives as `1.5`. */
  isIntact({ text }: Numeral): boolean {
    if (text !== String(Number(text)) || Number.isSafeInteger(Number(text))) return true;
    const digits = text.replace('-', '');
    if (this.#numbers.has(digits)) return true;
    return fitsDouble(text) && !text.includes('e') && !['0', '00'].some((zeros) => this.#numbers.has(digits + zeros));
  }

  get #numbers(): Map<string, boolean> {
    if (this.#printed) return this.#printed;
    this.#printed = new Map();
    for (const { 0: number, index } of this.source.matchAll(PRINTED)) {
      const end = index + number.length;
      const [before, after] = [this.source.slice(Math.max(0, index - 6), index), this.source.slice(end, end + 7)];
      if (!this.#printed.get(number))
        this.#printed.set(number, CURRENCY_BEFORE.test(before) || CURRENCY_AFTER.test(after));
    }
    return this.#printed;
  }
}
