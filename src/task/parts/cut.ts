import { typicalTokens } from '../../models/tokens.js';

/** Characters `start` to `end` of a text. */
export type Stretch = { start: number; end: number };

/** The size of a part, and how much of it repeats the part before. Both are in estimated tokens. */
export interface PartSize {
  tokens: number;
  overlap: number;
}

const SENTENCES = new Intl.Segmenter('und', { granularity: 'sentence' });
const WORDS = new Intl.Segmenter('und', { granularity: 'word' });
const CHARACTERS = new Intl.Segmenter('und', { granularity: 'grapheme' });

/** How far past a limit the text is read, since what follows a place decides whether it is a boundary. */
const LOOK_AHEAD = 64;

/** Finds the last boundary of one kind in `text` that is not past `limit`. Gives 0 for none. */
type Boundary = (text: string, limit: number) => number;

const after =
  (pattern: RegExp): Boundary =>
  (text, limit) =>
    Array.from(text.matchAll(pattern), (match) => match.index + match[0].length).findLast((at) => at <= limit) ?? 0;

const startOf =
  (segmenter: Intl.Segmenter): Boundary =>
  (text, limit) =>
    segmenter.segment(unwrapped(text)).containing(limit)?.index ?? 0;

const page = after(/\f/g);
const heading = after(
  /\n(?=#{1,6} |(?:\d+\.)+ \p{Lu}|(?:Article|ARTICLE|Section|SECTION|§) ?[\dIVX]|第.{1,6}[章条條])/gu,
);
const paragraph = after(/\n[ \t\r]*\n/g);
const sentenceAndLine = after(/\p{Sentence_Terminal}["'\p{Pe}\p{Pf}]?[ \r]?\n/gu);
/** A line that the next one does not plainly go on with, as in a list or a table. */
const row = after(/[\n\f](?!\p{Ll})/gu);
const sentence = startOf(SENTENCES);
const character = startOf(CHARACTERS);

/** From the best to the worst. The first kinds count only if they leave the part at least half full. */
const IF_HALF_FULL = [page, heading, paragraph, sentenceAndLine];
const ANYWHERE = [row, sentence, after(/\n/g), after(/\s/g), startOf(WORDS), character];

/** Cuts a stretch of a text into parts that cover all but its blanks. Only neighbours overlap, by at most half a part. */
export function cut(text: string, size: PartSize, whole: Stretch = { start: 0, end: text.length }): Stretch[] {
  const overlap = Math.min(size.overlap, size.tokens / 2);
  const parts: Stretch[] = [];
  let { start } = whole;
  // What is new in a part begins where the one before ended.
  for (let fresh = start; ; ) {
    const limit =
      start + charactersWithin(size.tokens, whole.end - start, (length) => text.slice(start, start + length));
    const end =
      limit === whole.end ? limit : fresh + cutPoint(text.slice(fresh, whole.end), Math.max(0, limit - fresh));
    if (/\S/.test(text.slice(fresh, end))) parts.push({ start, end });
    if (end === whole.end) return parts;
    start = fresh + overlapStart(text.slice(fresh, end), overlap);
    fresh = end;
  }
}

/** Cuts a part that proved too long, into parts of about half its size. */
export function halve(text: string, part: Stretch, { overlap }: PartSize): Stretch[] {
  const tokens = typicalTokens(text.slice(part.start, part.end));
  // Somewhat over half, or the boundaries and the overlap would leave a sliver as a third part.
  return cut(text, { tokens: tokens * 0.6, overlap: Math.min(overlap, tokens * 0.1) }, part);
}

/** The greatest length, up to `most`, at which `slice` still fits in `tokens`. */
function charactersWithin(tokens: number, most: number, slice: (length: number) => string): number {
  let [low, high] = [0, Math.min(most, Math.floor(tokens / typicalTokens(' ')))];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (typicalTokens(slice(middle)) <= tokens) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The best place to cut `rest`, at or before `limit`. It takes at least one character, however long that is. */
function cutPoint(rest: string, limit: number): number {
  const text = rest.slice(0, limit + LOOK_AHEAD);
  for (const boundary of [...IF_HALF_FULL, ...ANYWHERE]) {
    const found = boundary(text, limit);
    if (found <= (IF_HALF_FULL.includes(boundary) ? limit / 2 : 0)) continue;
    const at = CHARACTERS.segment(text).containing(found)?.index ?? found;
    if (at > 0) return at;
  }
  return CHARACTERS.segment(rest).containing(0)?.segment.length ?? rest.length;
}

/** Where in a part the next one begins: at the first line or sentence of the last `tokens`. */
function overlapStart(part: string, tokens: number): number {
  const from = part.length - charactersWithin(tokens, part.length, (length) => part.slice(-length));
  if (from === 0 || from === part.length) return from;
  const next = (segmenter: Intl.Segmenter, text: string, at: number): number => {
    const { index, segment } = segmenter.segment(text).containing(at) ?? { index: at, segment: '' };
    return index === at ? at : index + segment.length;
  };
  const line = part.slice(from - 1, -1).search(/[\n\f](?!\p{Ll})/u);
  let start = line >= 0 ? from + line : next(SENTENCES, unwrapped(part), from);
  // The tail of a finished sentence would only mislead, but one that goes on needs its last words.
  if (start === part.length && !/(\p{Sentence_Terminal}\P{L}{0,3}|\n)$/u.test(part.slice(-4)))
    start = next(WORDS, part, from);
  return next(CHARACTERS, part, start);
}

/** A segmenter takes every line's end for a sentence's, but a PDF's lines end anywhere. */
function unwrapped(text: string): string {
  return text.replace(/(?<!\r)\n/g, ' ');
}
