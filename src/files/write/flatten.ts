import type { Evidence } from '../../core/item.js';
import { formatPath, isRecord, type Path } from '../../core/json.js';

export type Cell = string | number | boolean | null;

/** Entries of a list that get columns of their own. The rest share one cell, as JSON. */
const MAX_LIST_ENTRIES = 20;
/** Levels of a value that get columns of their own. Anything deeper is JSON. */
const MAX_DEPTH = 6;

/** Calls `emit` with each column of a value, such as `value.lines[0].price`, and its cell. */
export function flatten(column: string, value: unknown, emit: (column: string, cell: Cell) => void, depth = 0): void {
  if (typeof value !== 'object' || value === null) emit(column, (value ?? null) as Cell);
  else if (Object.keys(value).length === 0) emit(column, null);
  else if (depth >= MAX_DEPTH) emit(column, JSON.stringify(value));
  else if (isRecord(value)) {
    for (const [key, part] of Object.entries(value)) flatten(column + stepTo(key), part, emit, depth + 1);
  } else if (Array.isArray(value)) {
    for (const [at, part] of value.slice(0, MAX_LIST_ENTRIES).entries())
      flatten(`${column}[${at}]`, part, emit, depth + 1);
    if (value.length > MAX_LIST_ENTRIES)
      emit(`${column}[${MAX_LIST_ENTRIES}:]`, JSON.stringify(value.slice(MAX_LIST_ENTRIES)));
  }
}

export function columnOf(field: string, path: Path): string {
  return field + path.map(stepTo).join('');
}

/** A key with a dot is quoted, or the key "a.b" and the path a.b would share a column. */
function stepTo(key: string | number): string {
  return typeof key === 'number' || /[.[]/.test(key) ? `[${JSON.stringify(key)}]` : `.${key}`;
}

/** The path in a column's name, after its field. The column for the rest of a list counts as the first of those. */
export function pathOf(column: string): Path {
  return Array.from(
    column.matchAll(/\.([^.[]*)|\[(\d+|"(?:[^"\\]|\\.)*"):?\]/gs),
    ([, key, quoted]) => key ?? JSON.parse(quoted as string),
  );
}

/** Evidence as lines for a person to read: `total: page 3, text 120-125`. */
export function describeEvidence(evidence: readonly Evidence[]): string {
  return evidence
    .map(
      ({ path, column, start, end, page }) =>
        `${formatPath(path) || 'value'}: ${page === null ? '' : `page ${page}, `}${column} ${start}-${end}`,
    )
    .join('\n');
}
