const OTHER_DIGIT = /(?![0-9\u{10000}-\u{10ffff}])\p{Nd}/gu;
const DIGIT = /\p{Nd}/u;
/** A full-width comma also parts clauses, so it belongs to a number only before a group of three digits. */
const OTHER_SEPARATOR = /(?<=\d)(?:[．٫٬／：](?=\d)|，(?=\d{3}(?!\d)))|－/g;
const SEPARATORS: Record<string, string> = { '٫': '.', '٬': ',' };

/** The text with the numbers of every script in ASCII. Each character keeps its offset. */
export function withAsciiDigits(text: string): string {
  if (!/[^\0-\xff]/.test(text)) return text;
  return text
    .replace(OTHER_DIGIT, asciiDigit)
    .replace(OTHER_SEPARATOR, (separator) => SEPARATORS[separator] ?? separator.normalize('NFKC'));
}

export function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 48 && code <= 57;
}

/** Unicode keeps each script's digits together, from 0 to 9. */
function asciiDigit(digit: string): string {
  let value = 0;
  while (DIGIT.test(String.fromCharCode(digit.charCodeAt(0) - value - 1))) value++;
  return String(value % 10);
}

const byCharacter = (groups: [string, number][]): Map<string, number> =>
  new Map(groups.flatMap(([characters, value]) => [...characters].map((each): [string, number] => [each, value])));

const HAN_DIGITS = byCharacter(
  ['〇零', '一壹壱', '二两兩贰貳弐', '三叁參参', '四肆', '五伍', '六陆陸', '七柒', '八捌', '九玖'].map(
    (forms, value) => [forms, value],
  ),
);
const HAN_UNITS = byCharacter([
  ['十拾', 10],
  ['百佰백', 100],
  ['千仟천', 1000],
  ['万萬만', 1e4],
  ['亿億억', 1e8],
  ['兆', 1e12],
]);
const [DIGIT_FORMS, UNIT_FORMS] = [HAN_DIGITS, HAN_UNITS].map((forms) => [...forms.keys()].join(''));

/** The pattern of a number in Chinese, Japanese or Korean, such as 一千二百, 二〇二四, 1.5万 or 3억5천만. */
export const HAN_NUMBER = String.raw`(?:\d[\d.,]{0,15}[${UNIT_FORMS}]|[${DIGIT_FORMS}十拾百千])(?:[${DIGIT_FORMS}${UNIT_FORMS}]|\d|[.,](?=\d)){0,30}`;
const HAN_TERM = new RegExp(`([^${UNIT_FORMS}]*)([${UNIT_FORMS}]?)`, 'g');

/** The value of a `HAN_NUMBER` or of plain digits. NaN if it has none. */
export function hanValue(numeral: string): number {
  // `section` is what a unit of ten thousand or more would multiply.
  let [total, section, largest] = [0, 0, 0];
  for (const [, written = '', unitName = ''] of numeral.matchAll(HAN_TERM)) {
    const digits = Array.from(written.replaceAll(',', ''), (each) => HAN_DIGITS.get(each) ?? each).join('');
    const unit = HAN_UNITS.get(unitName) ?? 1;
    if (unit < 1e4) section += (digits === '' && unit > 1 ? 1 : Number(digits)) * unit;
    else {
      section += Number(digits);
      total = unit > largest ? (total + section) * unit : total + section * unit;
      [section, largest] = [0, Math.max(largest, unit)];
    }
  }
  return Number((total + section).toPrecision(15));
}
