import { dateKeysOf } from '../../core/dates.js';
import { readingsOf } from '../../core/numbers.js';
import { indexDates } from './dates.js';
import { indexNumbers } from './numbers.js';
import { indexWords, type Range } from './words.js';

const AMOUNT = /^(-?)(\p{Sc}|[A-Z]{2,3})? ?(-?)(\d[\d.,'’ ]{0,30}?) ?(\p{Sc}|[A-Z]{2,3}|%)?$/u;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d):(\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?$/;

/** One text in which values are looked up. Each index is built when it is first needed, and then serves all fields. */
export class Source {
  private words?: ReturnType<typeof indexWords>;
  private numbers?: Map<number, Range>;
  private dates?: Map<string, Range>;

  constructor(readonly text: string) {}

  find(value: string | number): Range | undefined {
    if (typeof value === 'number') return this.number(value);
    const wanted = value.trim();
    return this.phrase(wanted) ?? this.amount(wanted) ?? this.date(wanted) ?? this.timestamp(wanted);
  }

  private phrase(wanted: string): Range | undefined {
    this.words ??= indexWords(this.text);
    return this.words(wanted);
  }

  private number(wanted: number): Range | undefined {
    this.numbers ??= indexNumbers(this.text);
    return this.numbers.get(wanted);
  }

  /** A number given as text, perhaps with a currency, which must be in the source too. */
  private amount(wanted: string): Range | undefined {
    const [, minus, prefix, innerMinus, digits = '', suffix] = AMOUNT.exec(wanted) ?? [];
    // Leading zeros make it a code, and 007 is not 7.
    if (!digits || /^0\d/.test(digits) || [prefix, suffix].some((unit) => unit && !this.phrase(unit))) return undefined;
    const [reading] = readingsOf(digits);
    return reading === undefined ? undefined : this.number(minus || innerMinus ? -reading : reading);
  }

  private date(wanted: string): Range | undefined {
    for (const key of dateKeysOf(wanted)) {
      this.dates ??= indexDates(this.text);
      if (this.dates.has(key)) return this.dates.get(key);
    }
    return undefined;
  }

  /** Midnight is how a date alone looks as a timestamp. Any other time must be printed, by either clock. */
  private timestamp(wanted: string): Range | undefined {
    const [, day, hour, minute] = TIMESTAMP.exec(wanted) ?? [];
    if (!day) return undefined;
    const hours = [Number(hour), Number(hour) % 12 || 12].flatMap((each) => [`${each}`, `0${each}`]);
    const timeIsThere = `${hour}:${minute}` === '00:00' || hours.some((each) => this.phrase(`${each}:${minute}`));
    return timeIsThere ? this.date(day) : undefined;
  }
}
