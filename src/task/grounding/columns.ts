import { fileOf, foldColumn, type Row } from '../../core/item.js';
import { leaves } from '../../core/json.js';
import { isModelTask, type Task } from '../definition.js';
import { lookUp, renderWithColumns, templateColumns } from '../prompt.js';
import { looksLikeGold } from '../prompt-check.js';

/** The texts in which values are looked up, by column. A nested field is named by its dotted path. */
export type SourceTexts = ReadonlyMap<string, string>;

/** The text of `columns`, and of the row's document. By default, of all but the id and what looks like gold. */
export function sourceTexts(row: Row, columns?: readonly string[] | null): SourceTexts {
  const plain = Object.keys(row).filter((name) => typeof row[name] !== 'object' && foldColumn(name) !== 'id');
  const names = columns ?? (plain.every(looksLikeGold) ? plain : plain.filter((name) => !looksLikeGold(name)));
  return textsOf(row, fileOf(row) ? [...names.filter((name) => name !== 'file'), 'text'] : names);
}

/** What the task's prompt shows of the row. A prompt function is run to see which columns it reads. */
export async function shownTexts(task: Task, row: Row): Promise<SourceTexts> {
  if (!isModelTask(task)) return sourceTexts(row);
  if (typeof task.prompt === 'string') return sourceTexts(row, templateColumns(task));
  const { text, columns } = await renderWithColumns(task, row);
  // Reading is not showing: `({ gold, ...rest }) => …` reads the column in order to leave it out.
  return new Map([...sourceTexts(row, columns)].filter(([name, cell]) => !looksLikeGold(name) || text.includes(cell)));
}

export function textsOf(row: Row, columns: readonly string[]): SourceTexts {
  const texts = new Map<string, string>();
  for (const column of columns) {
    const spelt = Object.keys(row).find((name) => foldColumn(name) === foldColumn(column));
    const name = Object.hasOwn(row, column) ? column : (spelt ?? column);
    for (const [path, cell] of leaves(lookUp(row, column) ?? null))
      if (typeof cell === 'string' || typeof cell === 'number') texts.set([name, ...path].join('.'), String(cell));
  }
  return texts;
}
