import { isInList, type Quotable, quotablesOf } from '../core/fields.js';
import type { Evidence } from '../core/item.js';
import { formatPath, type Json, type Path } from '../core/json.js';
import { groupBy, sumBy } from '../core/lists.js';
import type { Span } from '../core/span.js';
import type { SourceTexts } from './source-texts.js';
import { firstFrom, type Range } from './text-index/ranges.js';
import { TextIndex } from './text-index/text-index.js';

type Column = { name: string; index: TextIndex };
type Place = Range & { column: Column };
/** Where something stands, in each column that has it. */
type Matches = Map<Column, readonly Range[]>;

interface Field {
  path: Path;
  matches: Matches;
  count: number;
  place?: Place;
}

/** How many matches are weighed in a column: for a list's entry, those around the entry before it. */
const MAX_CANDIDATES = { inList: 64, alone: 2000 };

/** What speaks for a match. An entry's fields stand together, where a document's own fields stand by their names. */
const WEIGHTS = {
  inList: { name: 0.7, neighbours: 2 },
  alone: { name: 2, neighbours: 0.5 },
  nextInOrder: 0.15,
  takenByEntry: -1,
  takenByField: -0.3,
  withinQuote: 3,
};

/** A value this long is a quoted passage, in which its neighbours' values stand. A shorter one is a name. */
const MIN_QUOTE_LENGTH = 40;

/**
 * Where each string and number of `value` stands in `texts`. One that stands nowhere is left out.
 * Each of `origins` names the stretch in which to look first, for the value at its path and all beneath it.
 */
export function locate(value: Json, texts: SourceTexts, origins: readonly Span[] = []): Evidence[] {
  const columns: Column[] = [];
  for (const [name, text] of texts) columns.push({ name, index: new TextIndex(text) });
  const originAt = new Map(origins.map((origin) => [JSON.stringify(origin.path), origin]));
  const originOf = (path: Path): Span | undefined =>
    originAt.get(JSON.stringify(path)) ?? (path.length > 0 ? originOf(path.slice(0, -1)) : undefined);

  const fields = quotablesOf(value)
    .map(([path, quoted]) => fieldAt(path, quoted, columns, origins.length > 0 ? originOf(path) : undefined))
    .filter(({ count }) => count > 0);
  const chooser = new Chooser();
  for (const group of groupsOf(fields)) chooser.place(group);

  return fields.map(({ path, place }) => {
    const { column, start, end } = place as Place;
    return { path, column: column.name, start, end, page: column.index.pageAt(start) };
  });
}

function fieldAt(path: Path, quoted: Quotable, columns: Column[], origin?: Span): Field {
  const field: Field = { path, matches: new Map(), count: 0, place: undefined };
  const lookIn = (column: Column, within?: Range): void => {
    const ranges = column.index.findAll(quoted, within);
    if (ranges.length > 0) field.matches.set(column, ranges);
    field.count += ranges.length;
  };
  const first = origin && columns.find(({ name }) => name === origin.column);
  if (first) lookIn(first, origin);
  if (field.count === 0) for (const column of columns) lookIn(column);
  return field;
}

/** Neighbours: the fields of one object, or a list's one string or number. */
function groupsOf(fields: Field[]): Iterable<Field[]> {
  const ownerOf = ({ path }: Field): Path => (typeof path.at(-1) === 'number' ? path : path.slice(0, -1));
  if (fields.length > 0 && fields.every(({ path }) => path.length === 1 && !isInList(path))) return [fields];
  return groupBy(fields, (field) => JSON.stringify(ownerOf(field))).values();
}

/** Picks one match for each field, a group at a time and in the value's order. */
class Chooser {
  /** By list: where its latest entry stands. */
  readonly #latest = new Map<string, Place>();
  /** The places that a field of a list's entries has had. */
  readonly #taken = new Set<string>();

  /** The field with the fewest matches goes first, and anchors the rest. */
  place(group: Field[]): void {
    const [anchor, ...rest] = group.toSorted((a, b) => a.count - b.count) as [Field, ...Field[]];
    const position = anchor.path.findLastIndex((key) => typeof key === 'number');
    const list = position < 0 ? undefined : withoutPositions(anchor.path.slice(0, position));
    // An object with a great many keys is a map, whose values say little about each other.
    const neighbours = [anchor, ...rest].slice(0, 12);

    const place = this.#choose(anchor, neighbours, list === undefined ? undefined : this.#latest.get(list), true);
    if (list !== undefined) this.#latest.set(list, place);
    for (const field of rest) this.#choose(field, neighbours, place, false);
  }

  #choose(field: Field, group: Field[], near: Place | undefined, isAnchor: boolean): Place {
    const kind = isInList(field.path) ? 'inList' : 'alone';
    const candidates = candidatesOf(field, MAX_CANDIDATES[kind], near);
    if (kind === 'alone' && candidates.length === 1) {
      field.place = candidates[0] as Place;
      return field.place;
    }
    const [neighbours, words] = [group.filter((other) => other !== field), wordsOfName(field.path)];
    const slot = kind === 'inList' ? withoutPositions(field.path) : undefined;
    const keyOf = ({ column, start }: Place): string => `${slot} ${column.name} ${start}`;
    const next = candidates.find(({ column, start }) => !near || (column === near.column && start >= near.end));

    const scoreOf = (place: Place): number =>
      WEIGHTS[kind].name * meanBy(words, (word) => closenessToName(place, word)) +
      WEIGHTS[kind].neighbours * meanBy(neighbours, (neighbour) => closenessToField(place, neighbour)) +
      (isAnchor && kind === 'inList' && place === next ? WEIGHTS.nextInOrder : 0) +
      (kind === 'inList' && this.#taken.has(keyOf(place)) ? WEIGHTS[isAnchor ? 'takenByEntry' : 'takenByField'] : 0) +
      (neighbours.some((neighbour) => neighbour.place && quotes(neighbour.place, place)) ? WEIGHTS.withinQuote : 0) +
      (neighbours.some((neighbour) => neighbour.place && overlap(place, neighbour.place)) ? WEIGHTS.takenByField : 0);

    const scores = candidates.length > 1 ? candidates.map(scoreOf) : [0];
    field.place = candidates[scores.indexOf(scores.reduce((a, b) => Math.max(a, b)))] as Place;
    if (kind === 'inList') this.#taken.add(keyOf(field.place));
    return field.place;
  }
}

function candidatesOf({ matches }: Field, limit: number, near: Place | undefined): Place[] {
  const places: Place[] = [];
  for (const [column, ranges] of matches) {
    const middle = column === near?.column ? firstFrom(ranges, near.start) : 0;
    const first = Math.max(0, Math.min(middle - limit / 4, ranges.length - limit));
    for (const { start, end } of ranges.slice(first, first + limit)) places.push({ column, start, end });
  }
  return places;
}

/** A name comes before its value, in the text or as the column's heading. */
function closenessToName(place: Place, word: string): number {
  const ranges = place.column.index.phrase(word);
  const heads = place.column.name.toLowerCase().includes(word) ? 0.5 : 0;
  return Math.max(heads, closeness(place, ranges[firstFrom(ranges, place.start) - 1]));
}

function closenessToField(place: Place, { place: chosen, matches }: Field): number {
  if (chosen) return chosen.column === place.column ? closeness(place, chosen) : 0;
  const ranges = matches.get(place.column) ?? [];
  const [before, after] = [ranges[firstFrom(ranges, place.start) - 1], ranges[firstFrom(ranges, place.end)]];
  return Math.max(closeness(place, before), closeness(place, after));
}

/** From 0 to 1. In the same line and sentence it is over a half, however wide a table's columns are. */
function closeness(place: Place, other: Range | undefined): number {
  if (!other) return 0;
  const [from, to] = [Math.min(place.end, other.end), Math.max(place.start, other.start)];
  if (to < from) return 0;
  const together = to - from < 200 && !/[\n\f。;；]|\.\s/.test(place.column.index.text.slice(from, to));
  return (together ? 0.5 : 0) + 0.5 / (1 + (to - from) / 20);
}

function quotes(passage: Place, place: Place): boolean {
  const length = passage.end - passage.start;
  return length >= MIN_QUOTE_LENGTH && length > place.end - place.start && overlap(passage, place);
}

function overlap(a: Place, b: Place): boolean {
  return a.column === b.column && a.start < b.end && b.start < a.end;
}

/** `dueDate` and `due_date` as `due` and `date`. */
function wordsOfName(path: Path): string[] {
  const name = path.findLast((key) => typeof key === 'string') ?? '';
  const words = name.split(/[^\p{L}\p{M}]+|(?<=\p{Ll})(?=\p{Lu})/u);
  return words.filter((word) => word.length > 1).map((word) => word.toLowerCase());
}

function withoutPositions(path: Path): string {
  return formatPath(path.filter((key) => typeof key === 'string'));
}

function meanBy<T>(list: T[], numberOf: (each: T) => number): number {
  return sumBy(list, numberOf) / (list.length || 1);
}
