/** The longest stretch whose repeats are looked for, and how often it must come. */
const MAX_PERIOD = 500;
const MIN_REPEATS = 8;
/** Characters at the end of a text that must be blank, or repeat, for the model to be held stuck. */
const MIN_BLANK = 200;
const MIN_LOOP = 1000;
const MIN_ANY = 50;

/**
 * Where a text stops getting anywhere: the start of the white space or of the repeats that it ends in. Undefined if
 * it ends in neither. A low output limit leaves no room for a long loop, so then a shorter one counts.
 */
export function runawayStart(text: string, outputLimit = MIN_LOOP): number | undefined {
  const scaled = Math.max(outputLimit, MIN_ANY);
  const { length } = text.trimEnd();
  const blank = text.length - length;
  if (blank >= Math.min(MIN_BLANK, scaled) || (length === 0 && blank >= MIN_REPEATS)) return length;

  for (let period = 1; period <= MAX_PERIOD; period++) {
    let start = text.length - period;
    while (start > 0 && text[start - 1] === text[start - 1 + period]) start--;
    if (text.length - start >= Math.max(Math.min(MIN_LOOP, 2 * scaled), MIN_REPEATS * period)) return start + period;
  }
  return undefined;
}
