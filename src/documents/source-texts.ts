import { looksLikeGold, lookUp } from '../core/columns.js';
import { valuesOf } from '../core/fields.js';
import { fileOf, foldColumn, type Row } from '../core/item.js';
import { isRecord, type Json } from '../core/json.js';
import { foldKey } from '../core/reading/keys.js';
import type { Spec } from '../core/settings.js';
import { hasWords } from '../core/text.js';
import { recognizedOf, unreadOf } from '../core/unread.js';
import { pagesOf } from './text-index/layout.js';

/** The texts in which values are looked up, by column. A nested field is named by its dotted path. */
export type SourceTexts = ReadonlyMap<string, string>;

/** The text of `columns`, and of the row's document. By default, of all but the id and what looks like gold. */
export function sourceTexts(row: Row, columns?: readonly string[] | null): SourceTexts {
  const names = columns ?? plainColumns(row);
  return textsOf(row, fileOf(row) ? [...names.filter((name) => name !== 'file'), 'text'] : names);
}

function plainColumns(row: Row): string[] {
  const plain = Object.keys(row).filter((name) => typeof row[name] !== 'object' && foldColumn(name) !== 'id');
  return plain.every(looksLikeGold) ? plain : plain.filter((name) => !looksLikeGold(name));
}

/**
 * What the prompt showed of the row, where the task's code is not at hand. Without a template to go by, a column that is named like a
 * field of the value, beside a longer one that is not, is taken to hold the right answer.
 */
export function evidenceTexts({ promptColumns, review }: Spec, row: Row, value: Json): SourceTexts {
  const texts = withoutColumns(sourceTexts(row, promptColumns), review.hide);
  if (promptColumns || !isRecord(value)) return texts;
  const fields = new Set(Object.keys(value).map(foldKey));
  const others = [...texts].filter(([name]) => !fields.has(foldKey(name)));
  const isShorter = (text: string): boolean => others.some(([, other]) => other.length > text.length);
  return new Map([...texts].filter(([name, text]) => !(fields.has(foldKey(name)) && isShorter(text))));
}

export function textsOf(row: Row, columns: readonly string[]): SourceTexts {
  const texts = new Map<string, string>();
  for (const column of columns) {
    const isSpelling = (name: string): boolean => foldColumn(name) === foldColumn(column);
    const name = Object.hasOwn(row, column) ? column : (Object.keys(row).find(isSpelling) ?? column);
    const content = lookUp(row, column) ?? null;
    if (typeof content === 'string') texts.set(name, content);
    else
      for (const [path, cell] of valuesOf(content))
        if (typeof cell === 'string' || typeof cell === 'number') texts.set([name, ...path].join('.'), String(cell));
  }
  return texts;
}

/** Says why the row's text may lack what its document shows. Undefined if the text has it all. */
export function missingText(row: Row): string | undefined {
  const [[unread], [recognized]] = [unreadOf(row), recognizedOf(row)];
  const [file, text] = [fileOf(row), typeof row.text === 'string' ? row.text : ''];
  if (recognized) return `the text of ${recognized.what} is from OCR, which may have misread it`;
  if (file?.mediaType.startsWith('image/')) return 'the source is an image';
  if (file && !hasWords(text)) return 'the document has no text, as with a scan';
  if (unread) return `the text lacks what ${unread.what} shows`;
  const blank = file ? pagesOf(text).findIndex(({ start, end }) => !hasWords(text.slice(start, end))) : -1;
  return blank < 0 ? undefined : `page ${blank + 1} has no text, as with a scan`;
}

export function withoutColumns(texts: SourceTexts, columns: readonly string[] = []): SourceTexts {
  if (columns.length === 0) return texts;
  const isLeftOut = (name: string): boolean =>
    columns.some((column) => `${foldColumn(name)}.`.startsWith(`${foldColumn(column)}.`));
  return new Map([...texts].filter(([name]) => !isLeftOut(name)));
}
