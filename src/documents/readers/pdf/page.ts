import type { ParsedPage, TextItem } from '@llamaindex/liteparse';
import { groupBy, sumBy } from '../../../core/lists.js';
import { hasWords } from '../../../core/text.js';
import { inSymbolFont } from '../symbols.js';
import { bottom, type Piece } from './geometry.js';
import type { LaidOut, Layout } from './layout.js';
import { filledInPieces, isInside, printedPieces } from './pieces.js';

/** In characters outside the margins. */
const [STAMP, PARAGRAPH, SEVERAL_PARAGRAPHS] = [40, 200, 600];
/** As shares of the page. */
const [MARGIN, SMALL_PICTURE, LARGE_PICTURE] = [0.1, 0.05, 0.125];
/** In square points, for letters that are drawn as shapes. */
const MIN_OUTLINES = 400;
/** Enough letters to judge a font by, and the share of vowels that a language has among them. */
const [MIN_LETTERS, MIN_VOWELS] = [20, 0.27];

/** A page's text in the order of reading, with `recognized` where the page has none of its own. */
export function layOut(page: ParsedPage, layout: Layout, recognized: Piece[] = []): LaidOut {
  const byAngle = groupBy(legible(page), (item) => angleOf(item) === 0);
  const fields = page.formFields?.flatMap(({ rect }) => rect ?? []) ?? [];
  const upright = printedPieces(page, byAngle.get(true) ?? []).map((piece) =>
    fields.some((field) => isInside(piece, field)) ? { ...piece, isFilledIn: true } : piece,
  );
  const main = layout.page([...recognized, ...upright, ...filledInPieces(page)]);
  // Text at another angle, such as a watermark, follows the rest.
  const others = byAngle.has(false)
    ? printedPieces(page, byAngle.get(false) ?? []).flatMap((piece) => ['\n', piece])
    : [];
  return main.length > 0 ? [...main, ...others] : others.slice(1);
}

const angleOf = ({ rotation = 0 }: TextItem): number => (Math.round(rotation / 10) * 10) % 360;

/** How far most of a page's text is turned clockwise. */
export function turnOf({ textItems }: ParsedPage): 0 | 90 | 180 | 270 {
  const lengthAt = (angle?: number): number =>
    sumBy(textItems, (item) => (angle === undefined || angleOf(item) === angle ? item.text.length : 0));
  return ([90, 180, 270] as const).find((angle) => lengthAt(angle) > lengthAt() / 2) ?? 0;
}

/** Whether a page shows what its text lacks: it is a scan, has a large picture, or has a font that names no characters. */
export function lacksText(page: ParsedPage): boolean {
  const { complexity, textItems, contentBounds } = page;
  if (!complexity || isGarbled(page) || legible(page).length < textItems.length) return true;
  const body = bodyLength(page);
  if (complexity.imageCoverage >= (body > STAMP ? LARGE_PICTURE : SMALL_PICTURE)) return true;
  if (complexity.fullPageImage) return body <= SEVERAL_PARAGRAPHS;
  if (body > STAMP) return false;
  const drawsMore = (contentBounds?.height ?? 0) > sumBy(textItems, (item) => 2 * item.height) + 5;
  const outlines = sumBy(page.vectorGraphics?.shapes ?? [], ({ fill, hasCurve, bbox }) =>
    fill && hasCurve ? bbox.width * bbox.height : 0,
  );
  if (hasWords(textItems.map(({ text }) => text).join('\n'))) return body === 0 && outlines > 25 * MIN_OUTLINES;
  return outlines > MIN_OUTLINES || (drawsMore && !page.vectorGraphics?.shapes.length);
}

/**
 * Whether a font names the wrong letters. liteparse also suspects a page of article codes or a bank's abbreviations,
 * for their few vowels. A font that spells ordinary words, or amounts among capitals, is sound.
 */
function isGarbled({ complexity, textItems }: ParsedPage): boolean {
  if (!complexity?.isGarbled) return false;
  return [...groupBy(textItems, ({ fontName }) => fontName).values()].some((items) => {
    const text = items.map((item) => item.text).join(' ');
    const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
    if (count(/[a-z]/g) >= MIN_LETTERS) return count(/[aeiou]/g) < MIN_VOWELS * count(/[a-z]/g);
    return count(/\p{L}/gu) >= MIN_LETTERS && count(/\d[.,]\d\d\b/g) < 3;
  });
}

/** Whether a picture behind a page's text is likely its paper, or a scan of that same text, if OCR finds no more in it. */
export function isOnPicture(page: ParsedPage): boolean {
  return Boolean(page.complexity?.fullPageImage) && bodyLength(page) > PARAGRAPH;
}

function bodyLength(page: ParsedPage): number {
  const { height } = page;
  const body = legible(page).filter((item) => bottom(item) > MARGIN * height && item.y < (1 - MARGIN) * height);
  return sumBy(body, ({ text }) => text.length);
}

/** A font with no map from its glyphs to characters gives codes that no text has. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const NO_TEXT = /[\0-\x08\x0e-\x1f\x7f-\x9f\u02d8-\u02dd\ue000-\uf8ff\ufffd]/g;

/** A word in one case, or with a capital, or a number. */
const WORD =
  /^\p{P}{0,2}(\p{Lu}?[\p{Ll}\p{M}'’-]{2,}|[\p{Lu}\d/-]{2,}|[\p{Lo}\p{M}\p{N}\p{P}]+|\p{Sc}?\d[\d.,:/-]*|[aAI])\p{P}{0,2}$/u;

/** Whether text is what a scanner's own OCR makes of a page that it cannot read. */
function isNonsense(items: TextItem[]): boolean {
  const tokens = items.flatMap(({ text }) => text.replace(/([._=*-])\1{2,}/g, ' ').match(/\S+/g) ?? []);
  const isWord = (token: string): boolean => WORD.test(token) && !/^[b-df-hj-np-tv-xz]{4,}$/i.test(token);
  return tokens.length >= 20 && tokens.filter(isWord).length < tokens.length / 2;
}

/** A page's text, without a scan's layer of nonsense, or the fonts that name no characters. */
export function legible({ textItems: items, complexity }: ParsedPage): TextItem[] {
  if (complexity?.fullPageImage && isNonsense(items)) return [];
  if (!items.some(({ text }) => text.search(NO_TEXT) >= 0)) return items;
  const nonsense = [...groupBy(items, ({ fontName }) => fontName)].flatMap(([font, same]) => {
    const text = inSymbolFont(font ?? '', same.map((item) => item.text).join(''));
    const odd = text.match(NO_TEXT)?.length ?? 0;
    // A font of icons has no characters either, but they stand alone.
    return odd > text.length / 20 && same.some((item) => /\S{4}/.test(item.text)) ? [font] : [];
  });
  return items.filter(({ fontName }) => !nonsense.includes(fontName));
}
