import { fileOf, foldColumn, type Row } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import type { Reply } from '../../core/reply.js';
import { hasWords } from '../../core/text.js';
import type { Issue } from '../../core/verdict.js';
import type { ModelTask, SplitOptions } from '../definition.js';
import { renderWithColumns } from '../prompt.js';
import { cut, type PartSize, type Stretch } from './cut.js';

/** A part, and what has come of it. */
export interface Part extends Stretch {
  /** Its answer, once one has passed the part's schema. */
  answer?: Json;
  /** Why none did. */
  issues?: readonly Issue[];
  /** What was wrong with `answer` once it was merged. The part is asked again with this. */
  feedback?: string;
}

/** A row's long column, in parts. It is what an attempt in parts has for a reply. */
export interface Parts {
  column: string;
  parts: Part[];
}

const DEFAULT_TOKENS = 8000;

export function sizeOf({ tokens = DEFAULT_TOKENS, overlap = Math.min(200, tokens / 10) }: SplitOptions): PartSize {
  return { tokens, overlap };
}

/** Cuts a row's long column. Nothing if the task does not split, or if the prompt shows no text. */
export async function partsOf(task: ModelTask, row: Row): Promise<Parts | undefined> {
  // A scan goes as a file, whatever its pages are stamped with.
  if (!task.split || (fileOf(row) && !hasWords(String(row.text ?? '')))) return undefined;
  const shown = fileOf(row) ? ['text'] : (await renderWithColumns(task, row)).columns.map(foldColumn);
  const [column] = Object.keys(row)
    .filter((name) => typeof row[name] === 'string' && shown.includes(foldColumn(name)))
    .sort((a, b) => textIn(row, b).length - textIn(row, a).length);
  if (column === undefined) return undefined;
  const parts = cut(textIn(row, column), sizeOf(task.split));
  return parts.length > 0 ? { column, parts } : undefined;
}

export function textIn(row: Row, column: string): string {
  return row[column] as string;
}

/** The row as a part's prompt sees it. */
export function rowOfPart(row: Row, column: string, { start, end }: Stretch): Row {
  return { ...row, [column]: textIn(row, column).slice(start, end) };
}

/** The parts in a reply, if its attempt was made in parts. */
export function partsIn(reply: Reply): Parts | undefined {
  return reply.kind === 'stage' && reply.request === IN_PARTS ? (reply.reply as unknown as Parts) : undefined;
}

/** The parts' own calls bear the cost, as a pipeline's steps do. */
export function replyOfParts(parts: Parts): Reply {
  return { kind: 'stage', request: IN_PARTS, reply: parts as unknown as Json, pipeline: true };
}

const IN_PARTS = 'amends:parts';
