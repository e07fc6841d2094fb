import { UsageError } from '../../core/errors.js';
import { isRecord, type Json, type JsonSchema, type Path, valueAt } from '../../core/json.js';
import { Shape } from '../../core/json-schema.js';
import type { EntryRow, ExportRow } from './result-table.js';

/** How many objects deep the lists are that an error offers. */
const MAX_DEPTH = 4;

/** The path of the list that a user names, as `clauses` or `value.clauses`. `value` is an answer that is a list. */
export function listPath(name: string, schema: JsonSchema | null): Path {
  const asTyped = name.replace(/\[\]$/, '').split('.');
  const spellings = asTyped[0] === 'value' ? [asTyped.slice(1), asTyped] : [asTyped];
  if (!schema) return spellings[0] as Path;
  const shape = new Shape(schema);
  const path = spellings.find((each) => isList(each.reduce((within, key) => within.at(key), shape)));
  if (path) return path;
  const lists = listsIn(shape, []).map((each) => each.join('.') || 'value');
  const choices = lists.length > 0 ? `Its lists are: ${lists.join(', ')}.` : 'It has no list.';
  throw new UsageError(`The answer has no list "${name}" to make rows of. ${choices}`);
}

/** A row for each entry of the list at `path`, and one for an item that has no entries. */
export async function* entryRows(results: AsyncIterable<ExportRow>, path: Path): AsyncGenerator<EntryRow> {
  for await (const { usage, costUsd, history, original, ...result } of results) {
    const list = valueAt(result.value, path) ?? [];
    if (!Array.isArray(list))
      throw new UsageError(`In item ${result.id}, "${path.join('.') || 'value'}" is not a list to make rows of.`);
    const evidence = byEntry(result.evidence, path);
    for (let at = 0; at < Math.max(list.length, 1); at++) {
      const own = evidence.get(at) ?? [];
      const pages = own.flatMap(({ page }) => page ?? []);
      yield {
        ...result,
        value: withAt(result.value, path, list[at] ?? null),
        evidence: [...(evidence.get(null) ?? []), ...own],
        entry: at < list.length ? at + 1 : null,
        page: pages.length > 0 ? Math.min(...pages) : null,
        // Once for each item, so that a column of costs adds up to the job's.
        ...(at === 0 && { usage, costUsd, history, original }),
      };
    }
  }
}

/** Groups places by the entry that they are in. Those outside the list come under null. */
function byEntry<Place extends { path: Path }>(places: readonly Place[], list: Path): Map<unknown, Place[]> {
  const groups = new Map<unknown, Place[]>();
  for (const place of places) {
    const entry = list.every((key, at) => place.path[at] === key) ? place.path[list.length] : null;
    if (!groups.get(entry)?.push(place)) groups.set(entry, [place]);
  }
  return groups;
}

function withAt(value: Json, [key, ...rest]: Path, part: Json): Json {
  if (key === undefined) return part;
  return isRecord(value) ? { ...value, [key]: withAt(value[key] ?? null, rest, part) } : value;
}

function isList({ branches }: Shape): boolean {
  return branches.some(({ type }) => type === 'array');
}

function listsIn(shape: Shape, path: string[]): string[][] {
  if (isList(shape)) return [path];
  return path.length < MAX_DEPTH ? shape.keys.flatMap((key) => listsIn(shape.at(key), [...path, key])) : [];
}
