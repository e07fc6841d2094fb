// A raised figure that is no taller than its line leaves one trace in liteparse's boxes: the line is narrower than its
// characters would be at full size. So is a kerned or condensed line, and only the drawn page tells them apart.
import type { LiteParseConfig, ParsedPage, TextItem } from '@llamaindex/liteparse';
import { sumBy } from '../../../core/lists.js';
import { bottom, covers, type Piece, right } from './geometry.js';
import { runsOf } from './lines.js';
import { fontOf, TOLERANCE, usualDigitWidth, widthInDigits } from './raised.js';
import { Raster } from './raster.js';

/** As shares of a font's size: the least width that a small digit lacks, and the least by which it is raised. */
const [MIN_LACK, MIN_RISE] = [0.1, 0.12];
/** Enough to keep digits apart. A very large page is drawn at less. */
const [DPI, MAX_PIXELS] = [216, 3000];
/** Of 255. */
const INK = 100;
/** As a share of the page: where notes stand. */
const FOOT = 0.5;
const NUMBER = /^((?:[A-Z]{3})?[\p{Sc}(−-]{0,2}[\d.,]{0,18}\d\d)([.,]?)$/u;
/** An amount that has more digits at its end than amounts have: `1,2001`, `12.501` after a currency, or `$5001`. */
const OVERLONG = /\d,\d{4,5}[.,]?$|\d,\d{3}\.\d{3,4}[.,]?$|\p{Sc}(\d+\.\d{3,4}|\d{4,})[.,]?$/u;

/** Whether a number may end in such a figure. In a long document, it must be overlong or have a note at the page's foot. */
export function mayHaveLowFigure(page: ParsedPage, isShort: boolean): boolean {
  const isFigure = figureTest(page, isShort);
  if (!isFigure) return false;
  return page.textItems.some((item) => item.text.split(' ').some((word) => isFigure(word, item)));
}

/** Nothing if no word on the page can end in one. */
function figureTest(page: ParsedPage, isShort: boolean): ((word: string, item: TextItem) => boolean) | undefined {
  const foot = page.textItems.filter(({ y }) => y > page.height * (1 - FOOT));
  // A note's figure may be an item of its own. So is a page's number, but no words follow that.
  const hasWordsAfter = (figure: TextItem): boolean =>
    foot.some((item) => /^\p{Lu}/u.test(item.text) && covers({ ...figure, width: 4 * figure.height }, item));
  const notes = foot.filter((item) => /^\d ?\p{L}/u.test(item.text) || (/^\d$/.test(item.text) && hasWordsAfter(item)));
  const hasOverlong = ({ text }: TextItem): boolean =>
    /\d{3}/.test(text) && text.split(' ').some((word) => OVERLONG.test(word));
  if (!isShort && notes.length === 0 && !page.textItems.some(hasOverlong)) return undefined;
  return (word, { height }) => {
    const figure = NUMBER.exec(word)?.[1]?.at(-1);
    const hasNote = notes.some((note) => note.text[0] === figure && note.height < height - TOLERANCE);
    return figure !== undefined && (isShort || hasNote || OVERLONG.test(word));
  };
}

/** A page in words, with `^` before such figures. `options` are those by which it was read. */
export async function withLowFigures(
  page: ParsedPage,
  isShort: boolean,
  pdf: Buffer,
  options: Partial<LiteParseConfig>,
): Promise<ParsedPage> {
  const isFigure = figureTest(page, isShort);
  // A scan's layer of text is stretched to fit, and is not what is drawn.
  if (!isFigure || page.complexity?.fullPageImage) return page;
  const doubtful = new Set(
    page.textItems.flatMap((item) => narrowNumbersIn(item, page).filter(({ text }) => isFigure(text, item))),
  );
  if (doubtful.size === 0) return page;
  const dpi = Math.min(DPI, (72 * MAX_PIXELS) / Math.max(page.width, page.height));
  const raster = await Raster.of(pdf, page.pageNum, { ...options, dpi });
  const textItems = page.textItems.map((item) => ({
    ...item,
    words: item.words?.map((word) => (doubtful.has(word) ? { ...word, text: marked(word, item, raster, dpi) } : word)),
  }));
  return { ...page, textItems };
}

function narrowNumbersIn(item: TextItem, { textItems }: ParsedPage): Piece[] {
  if (!/\d\d/.test(item.text)) return [];
  const { words = [], textWidth = 0, fontSize = 1, fontHeight = 0, rotation } = item;
  const lack = textWidth / fontSize - sumBy(words, ({ width }) => width) / fontHeight;
  // Where liteparse has joined two items, it has the full width only of the first.
  if (rotation || !(Math.abs(lack) > MIN_LACK)) return [];
  const perDigit = ({ text, width }: Piece): number => width / widthInDigits(text);
  const numbers = textItems
    .flatMap((each) => (fontOf(each) === fontOf(item) ? (each.words ?? []) : []))
    .filter(({ text }) => /^[\d.,]+$/.test(text));
  return words.filter((word) => {
    const others = numbers.filter(({ text }) => widthInDigits(text) !== widthInDigits(word.text));
    const plain = [usualDigitWidth(item) ?? 0, ...others.map(perDigit)];
    return !plain.some((width) => Math.abs(width / perDigit(word) - 1) < 0.003);
  });
}

/** Every digit of full size reaches down to the line. */
function marked(word: Piece, item: TextItem, raster: Raster, dpi: number): string {
  const { fontHeight = 0, fontSize = 1, fontDescent = 0 } = item;
  const [, number = '', stop = ''] = NUMBER.exec(word.text) ?? [];
  const line = bottom(word) + (fontDescent / fontSize) * fontHeight;
  const pixel = 72 / dpi;
  const hasInk = (x: number, width: number, rise: number): boolean =>
    raster.contrastIn({ x, width, y: line - rise * fontHeight, height: rise * fontHeight }) > INK;

  const columns = Array.from({ length: word.width / pixel }, (_, at) => right(word) - (at + 1) * pixel);
  const fromTheRight = runsOf(
    columns.filter((x) => hasInk(x, pixel, 0.9)),
    (a, b) => a - b < 1.5 * pixel,
  ).slice(stop.length);
  const raised = fromTheRight.findIndex((glyph) =>
    hasInk((glyph.at(-1) as number) - pixel, (glyph.length + 1) * pixel, MIN_RISE),
  );
  return raised === 1 || raised === 2 ? `${number.slice(0, -raised)}^${number.slice(-raised)}${stop}` : word.text;
}
