import { canonicalJson, isRecord, type Json, type JsonObject, type Path } from '../../core/json.js';
import type { Shape } from '../../core/json-schema.js';
import type { Stretch } from './cut.js';
import { combine, foundTwice } from './overlap.js';

/** A part, and what it says about the answer or about one place in it. */
export interface Answered extends Stretch {
  answer: Json;
}

/** The part that gave the value at `path`, and where that value is in the part's own answer. */
export interface Origin extends Stretch {
  path: Path;
  pathInPart: Path;
}

export interface Merged {
  answer: Json;
  origins: Origin[];
  /** Single values on which parts disagree, with the first part that gave each. The first of these is in `answer`. */
  conflicts: { path: Path; parts: Answered[] }[];
}

/** Joins lists in the document's order, and objects field by field. `parts` must be in that order. */
export function mergeAnswers(text: string, parts: readonly Answered[], shape: Shape): Merged {
  const origins: Origin[] = [];
  const conflicts: Merged['conflicts'] = [];

  function merge(all: readonly Answered[], shape: Shape, path: Path): Json {
    const given = all.filter(({ answer }) => answer !== null && answer !== '');
    const [first] = given;
    if (!first) return all.some(({ answer }) => answer === '') ? '' : null;
    if (given.every(({ answer }) => Array.isArray(answer))) return join(given, shape, path);
    if (given.every(({ answer }) => isRecord(answer))) {
      const keys = new Set(given.flatMap(({ answer }) => Object.keys(answer as JsonObject)));
      const fieldsOf = (key: string): Answered[] =>
        given.map((part) => ({
          ...part,
          answer: Object.hasOwn(part.answer as JsonObject, key) ? ((part.answer as JsonObject)[key] as Json) : null,
        }));
      return Object.fromEntries([...keys].map((key) => [key, merge(fieldsOf(key), shape.at(key), [...path, key])]));
    }
    const distinct = firstOfEach(given, ({ answer }) => answer);
    if (distinct.length > 1) conflicts.push({ path, parts: distinct });
    origins.push({ path, pathInPart: path, start: first.start, end: first.end });
    return first.answer;
  }

  function join(given: readonly Answered[], shape: Shape, path: Path): Json[] {
    const lists = given.map(({ start, end, answer }) => ({ start, end, entries: answer as Json[] }));
    const joined: { entry: Json; at: number; part: Stretch }[] = [];
    let previous: typeof joined = [];
    for (const [number, part] of lists.entries()) {
      const earlier = lists[number - 1];
      const twins = earlier && foundTwice(text, earlier, part);
      previous = part.entries.map((entry, at) => {
        const twin = previous[twins?.get(at) ?? -1];
        if (twin) return Object.assign(twin, { entry: combine(twin.entry, entry) });
        const fresh = { entry, at, part };
        joined.push(fresh);
        return fresh;
      });
    }
    const isSet = shape.branches.some(({ uniqueItems }) => uniqueItems === true);
    return (isSet ? firstOfEach(joined, ({ entry }) => entry) : joined).map(({ entry, at, part }, index) => {
      origins.push({ path: [...path, index], pathInPart: [...path, at], start: part.start, end: part.end });
      return entry;
    });
  }

  return { answer: merge(parts, shape, []), origins, conflicts };
}

/** Leaves out repeats. Case and spacing do not make a text another. */
function firstOfEach<T>(elements: readonly T[], valueIn: (element: T) => Json): T[] {
  const seen = new Set<string>();
  return elements.filter((element) => {
    const value = valueIn(element);
    const key = canonicalJson(
      typeof value === 'string' ? value.normalize().toLowerCase().replace(/\s+/g, ' ').trim() : value,
    );
    return !seen.has(key) && seen.add(key);
  });
}
