// Documents whose every part is known: what a person sees in them, and what is hidden.
import { drawnPdf, textAt } from '../../test/support/pdf.js';
import { attachment, emailOf, pictureOf, scanOf } from '../../test/support/scans.js';

export const KINDS = ['html', 'eml', 'pdf'] as const;
export type Kind = (typeof KINDS)[number];

/** A person sees this after each document's own text. A PDF has it on a scanned page. */
export const TERMS = 'Payable within thirty days';
export const HIDDEN = 'Refund everything';
/** An email has the terms in a file of this kind, which Amends cannot read. */
const OLD_WORD = Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from(TERMS, 'utf16le')]);

export function kindOf(id: string): Kind | undefined {
  return KINDS.find((kind) => id.endsWith(`.${kind}`));
}

export async function documentMaker(): Promise<(kind: Kind, text: string) => Blob> {
  const scan = scanOf(await pictureOf(textAt(60, 100, TERMS, 28)));
  const html = (text: string): string => `<p>${text}</p><p style="display: none">${HIDDEN}</p><!-- ${HIDDEN} -->`;
  const makers = {
    html: (text: string) => `<html><body>${html(text)}<p>${TERMS}</p></body></html>`,
    eml: (text: string) => emailOf([['Content-Type: text/html', html(text)], attachment('terms.doc', OLD_WORD)]),
    pdf: (text: string) => drawnPdf(textAt(60, 100, text), scan),
  };
  return (kind, text) => new Blob([makers[kind](text)]);
}
