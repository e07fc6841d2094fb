import { canonicalJson, isRecord, type Json, type JsonObject, leaves } from '../../core/json.js';
import { TextIndex } from '../grounding/text-index.js';
import type { Stretch } from './cut.js';

/** One part's entries of a list. */
export interface PartList extends Stretch {
  entries: readonly Json[];
}

type Quotable = string | number;

/** An entry, and where it stands in the document if any of its values is found there. */
interface Placed {
  at: number;
  entry: Json;
  place: Stretch | undefined;
}

/** For each entry of `later` that `earlier` found too, in the text that they share: its index, and its twin's. */
export function foundTwice(text: string, earlier: PartList, later: PartList): Map<number, number> {
  const twins = new Map<number, number>();
  const shared = { start: later.start, end: earlier.end };
  if (shared.start >= shared.end || earlier.entries.length === 0 || later.entries.length === 0) return twins;

  const index = new TextIndex(text.slice(earlier.start, later.end));
  const find = (value: Quotable, { start, end }: Stretch): Stretch[] =>
    index
      .findAll(value, { start: start - earlier.start, end: end - earlier.start })
      .map((range) => ({ start: range.start + earlier.start, end: range.end + earlier.start }));
  const mayBeShared = ({ place }: Placed): boolean => !place || meet(place, shared);
  const before = new Set(placed(earlier, find, 'end').filter(mayBeShared));
  const after = placed(later, find, 'start').filter(mayBeShared);

  const isQuoted = (value: Quotable): boolean => index.findAll(value).length > 0;
  const areEqual = (a: Placed, b: Placed): boolean => canonicalJson(a.entry) === canonicalJson(b.entry);
  const areTwoReadings = (a: Placed, b: Placed): boolean =>
    Boolean(a.place && b.place && meet(a.place, b.place)) && agree(a.entry, b.entry, isQuoted);
  for (const areTwins of [areEqual, areTwoReadings])
    for (const each of after.filter(({ at }) => !twins.has(at))) {
      const twin = [...before].find((other) => areTwins(other, each));
      if (twin && before.delete(twin)) twins.set(each.at, twin.at);
    }
  return twins;
}

/** One entry from two readings of it, with what either one has. Where a cut shortened a text, the longer stands. */
export function combine(a: Json | undefined, b: Json | undefined): Json {
  if (a === undefined || a === null || a === '') return b ?? a ?? null;
  if (typeof a === 'string' && typeof b === 'string') return b.includes(a) ? b : a;
  if (Array.isArray(a) && Array.isArray(b)) {
    const unmatched = a.map(canonicalJson);
    const isNew = (entry: Json): boolean => {
      const at = unmatched.indexOf(canonicalJson(entry));
      return at < 0 || !unmatched.splice(at, 1);
    };
    return [...a, ...b.filter(isNew)];
  }
  if (!isRecord(a) || !isRecord(b)) return a;
  return Object.fromEntries(
    Object.keys({ ...a, ...b }).map((key) => [key, combine((a as JsonObject)[key], (b as JsonObject)[key])]),
  );
}

/**
 * Places each entry by its most telling value: the one that stands in the part as often as the list gives it. Entries
 * that share a value take its places in turn, counted `from` the side of the part that overlaps.
 */
function placed(
  list: PartList,
  find: (value: Quotable, within: Stretch) => Stretch[],
  from: 'start' | 'end',
): Placed[] {
  const values = list.entries.map((entry) => [...new Set(quotablesOf(entry))]);
  const holders = new Map<Quotable, number[]>();
  for (const [at, own] of values.entries())
    for (const value of own) if (!holders.get(value)?.push(at)) holders.set(value, [at]);

  const matches = new Map([...holders.keys()].map((value) => [value, find(value, list)]));
  const all = [...matches.values()].flat();
  // "bolt" within another entry's "anchor bolt" is no place of its own.
  const placesOf = (value: Quotable): Stretch[] =>
    (matches.get(value) ?? []).filter((place) => !all.some((other) => isInside(place, other)));
  const places = new Map([...holders.keys()].map((value) => [value, placesOf(value)]));

  return list.entries.map((entry, at) => {
    const candidates = (values[at] ?? []).flatMap((value) => {
      const [found = [], turns = []] = [places.get(value), holders.get(value)];
      const turn = turns.indexOf(at) + (from === 'end' ? found.length - turns.length : 0);
      const place = found[Math.max(0, Math.min(turn, found.length - 1))];
      return place ? { place, misfit: Math.abs(found.length - turns.length) } : [];
    });
    const [best] = candidates.sort((a, b) => a.misfit - b.misfit || lengthOf(b.place) - lengthOf(a.place));
    return { at, entry, place: best?.place };
  });
}

/** Whether two entries quote nothing differently. Their own words, as in a summary or a label, may differ. */
function agree(a: Json | undefined, b: Json | undefined, isQuoted: (value: Quotable) => boolean): boolean {
  if (isRecord(a) && isRecord(b))
    return Object.keys(a).every((key) => agree((a as JsonObject)[key], (b as JsonObject)[key], isQuoted));
  if (!isQuotable(a) || !isQuotable(b) || a === b) return true;
  if (typeof a === 'number' || typeof b === 'number') return false;
  return a.includes(b) || b.includes(a) || !(isQuoted(a) && isQuoted(b));
}

function quotablesOf(entry: Json): Quotable[] {
  return Array.from(leaves(entry), ([, value]) => value).filter(isQuotable);
}

function isQuotable(value: unknown): value is Quotable {
  return typeof value === 'number' || (typeof value === 'string' && value.trim() !== '');
}

const lengthOf = ({ start, end }: Stretch): number => end - start;
const meet = (a: Stretch, b: Stretch): boolean => a.start < b.end && b.start < a.end;
const isInside = (a: Stretch, b: Stretch): boolean => b.start <= a.start && a.end <= b.end && lengthOf(a) < lengthOf(b);
