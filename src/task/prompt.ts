import { cellOf, foldColumn, type Row } from '../core/item.js';
import { type Json, valueAt } from '../core/json.js';
import { isModelTask, type ModelTask, type Task } from './definition.js';

const PLACEHOLDER = /\{\{\s*([^{}"]+?)\s*\}\}/g;

/** The columns that a task's template names. A prompt function names none that can be known. */
export function templateColumns(task: Task): string[] {
  if (!isModelTask(task) || typeof task.prompt !== 'string') return [];
  return [...new Set(Array.from(task.prompt.matchAll(PLACEHOLDER), ([, column = '']) => column))];
}

/** A column by its name, or a nested field by a dotted path. */
export function lookUp(row: Row, name: string): Json | undefined {
  const cell = cellOf(row, name);
  if (cell !== undefined) return cell;
  const [column = '', ...path] = name.split('.');
  return valueAt(cellOf(row, column), path) as Json | undefined;
}

export async function renderPrompt({ prompt }: ModelTask, row: Row): Promise<string> {
  if (typeof prompt === 'string') return prompt.replace(PLACEHOLDER, (_, name: string) => cellText(row, name));
  const text: unknown = await prompt(forgivingRow(row));
  if (typeof text === 'string') return text;
  throw new TypeError(`the prompt is ${text === null ? 'null' : typeof text}, not text. ${listColumns(row)}`);
}

/** Throws as `renderPrompt` does, and also where a function has printed a column that is not there as "undefined". */
export async function checkPrompt(task: ModelTask, row: Row): Promise<void> {
  const { prompt } = task;
  const text = await renderPrompt(task, row);
  if (typeof prompt === 'string' || !text.includes('undefined')) return;
  const missing = new Set<string>();
  const get = (target: Row, key: string | symbol): unknown => {
    if (typeof key === 'string' && target[key] === undefined) missing.add(key);
    return Reflect.get(target, key);
  };
  await prompt(new Proxy(forgivingRow(row), { get }));
  for (const column of missing)
    if ((await renderPrompt(task, { ...row, [column]: '' })).split('undefined').length < text.split('undefined').length)
      throw new TypeError(`the prompt prints "${column}", but there is no such column. ${listColumns(row)}`);
}

export function listColumns(row: Row): string {
  return `The row's columns are: ${Object.keys(row).join(', ')}.`;
}

function cellText(row: Row, name: string): string {
  const cell = lookUp(row, name);
  if (cell === undefined) throw new TypeError(`the prompt names {{${name}}}, which is not there. ${listColumns(row)}`);
  return typeof cell === 'string' ? cell : cell === null ? '' : JSON.stringify(cell);
}

/**
 * The row as users' functions get it: a copy in which `row.text` also finds a column headed `Text`. The other
 * spellings sit on the prototype, so the row still clones and serializes as it came.
 */
export function forgivingRow(row: Row): Row {
  const otherSpellings = new Proxy<Row>(
    {},
    { get: (target, key) => Reflect.get(target, key) ?? (typeof key === 'string' ? cellOf(row, key) : undefined) },
  );
  return Object.setPrototypeOf({ ...row }, otherSpellings);
}

/** The row with its columns' names folded, so that the same content hashes alike however it is headed. */
export function foldedRow(row: Row): [string, Json][] {
  return Object.entries(row)
    .map(([column, cell]): [string, Json] => [foldColumn(column), cell])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}
