import { imageSize } from 'image-size';
import { clip } from '../../core/text.js';

/** In pixels of a screen. A logo or a banner is smaller, and a legible receipt is larger. */
const MIN_AREA = 150_000;
const MIN_SIDE = 300;
/** A pasted line or table is at least this wide and high. An icon or a signature is narrower, and a rule lower. */
const MIN_CLIPPING = { width: 250, height: 14 };
/** In characters: no more than a note that points to a picture. */
const SHORT_TEXT = 400;
const DECORATION = /(logo|signature|icon|avatar|pixel|spacer)s?(?![a-z])/i;

/** What a document says of a picture in its text: its name or description, and the size at which it is shown. */
export interface Shown {
  label?: string;
  width?: number;
  height?: number;
  /** Set if it stands below the closing line of a letter. */
  isInSignature?: boolean;
  /** Set if it stands after some text and above any closing line, where logos seldom do. */
  isAmidText?: boolean;
}

const SIGN_OFF =
  /^\s*(--|(\w+ )?(regards|thanks|wishes|sincerely)|thank you|best|cheers|cordialement|saludos|(\w+ ){1,2}gr(ü|ue)(ß|ss)en?)\s*([,.!].{0,40})?$/is;

/** Follows a document's text, to say where in it the next picture stands. */
export class Place {
  #hasText = false;
  #hasSignedOff = false;

  pass(text: string): void {
    this.#hasText ||= /\p{L}/u.test(text);
    this.#hasSignedOff ||= text.length < 80 && SIGN_OFF.test(text);
  }

  get now(): Pick<Shown, 'isInSignature' | 'isAmidText'> {
    return { isInSignature: this.#hasSignedOff, isAmidText: this.#hasText && !this.#hasSignedOff };
  }
}

/** Whether a picture that stands in a document's text may hold something to read, as a logo does not. */
export function mayHoldText(bytes: Uint8Array, shown: Shown): boolean {
  const { label = '', isAmidText } = shown;
  if (/logo(?![a-z])/i.test(label)) return false;
  const size = sizeOf(bytes, shown);
  if (!size || size.width * size.height >= MIN_AREA) return true;
  const isClipping = size.width >= MIN_CLIPPING.width && size.height >= MIN_CLIPPING.height;
  return isClipping && isAmidText === true && !DECORATION.test(label);
}

/** As it is shown. Nothing if that is unknown. */
function sizeOf(bytes: Uint8Array, { width, height }: Shown): { width: number; height: number } | undefined {
  if (width && height) return { width, height };
  try {
    const own = imageSize(bytes);
    const scale = width ? width / own.width : height ? height / own.height : 1;
    return { width: own.width * scale, height: own.height * scale };
  } catch {
    return undefined;
  }
}

/** Of pictures that a document shows by their address, the names of those that may hold something to read. */
export function linkedAmong(pictures: Iterable<[address: string, Shown]>, text: string): string[] {
  return Array.from(pictures).flatMap(([address, { label, width, height, isInSignature }]) => {
    if (/^(data:|about:|$)/i.test(address)) return [];
    const path = address.replace(/[?#].*/s, '');
    const name = clip(path.slice(path.lastIndexOf('/') + 1) || path, 80);
    const isNamed = (words: RegExp): boolean => words.test(`${label} ${path.replace(/^\w*:?\/\/[^/]*/, '')}`);
    if (isNamed(DECORATION)) return [];
    const isBanner = isInSignature && Number(width) > Number(height);
    if (width && height) return width * height >= MIN_AREA && !isBanner ? name : [];
    if ((width || height || Infinity) < MIN_SIDE) return [];
    // Its size is unknown, so its name and its place must tell.
    const isDocument = isNamed(/invoice|receipt|scan|statement|rechnung|factur|\.pdf\b/i);
    return isDocument || (!isInSignature && text.length <= SHORT_TEXT) ? name : [];
  });
}
