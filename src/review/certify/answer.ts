// How a reviewer's value answers a certificate's question, and what they are shown of the row meanwhile.
import type { CertifiedRow } from '../../core/certify/row.js';
import { placesIn, widenedFor, withoutParts, withParts } from '../../core/edit.js';
import { type FieldSpec, stepsOf } from '../../core/fields.js';
import { canonicalJson, isWithin, type Json, type Path, valueAt } from '../../core/json.js';
import { same } from '../../core/same.js';

export type Waiting = NonNullable<CertifiedRow['waiting']>;

export interface Reading {
  /** The whole answer that the reviewer's value makes. Only the paths that were asked about are taken from it. */
  answer: Json;
  /** Set if a blind check differs: where, and the answer with the stored values in those places. */
  dispute?: { paths: Path[]; stored: Json };
}

export function readAnswer(spec: FieldSpec, { question, answer }: Waiting, typed: Json): Reading {
  const { kind, paths, blind, entries = [], telling = [], dispute } = question;
  const widened = (some: readonly Path[]): Path[] => widenedFor(spec, answer, typed, some);
  // An object that is taken whole lacks what its reviewer was not shown.
  const unseen = (some: readonly Path[]): Path[] =>
    telling.filter(
      (path) =>
        isLeftOut(typed, path) && valueAt(typed, path.slice(0, -1)) && some.some((part) => isWithin(path, part)),
    );
  const withTyped = (base: Json, some: readonly Path[]): Json =>
    withParts(spec, withParts(spec, base, typed, widened(some)), answer, [
      ...unseen(widened(some)),
      ...confidencePath(spec),
    ]);
  if (dispute) {
    // The branch of a union that the checker found comes with the checker's own words.
    const theirs = unseen(blind).filter((path) => widenedFor(spec, dispute.theirs, typed, [path]).includes(path));
    return { answer: withParts(spec, withTyped(dispute.stored, blind), dispute.theirs, theirs) };
  }
  const stored =
    paths === null
      ? withParts(spec, typed, answer, [...widened(blind), ...telling, ...confidencePath(spec)])
      : blind.length > 0
        ? answer
        : withTyped(answer, paths);

  const placeOf = placesIn(spec, answer, typed);
  const differences = [...blind, ...entries].filter((path) => {
    const place = placeOf(path);
    return !('at' in place && isSameValue(spec, valueAt(answer, path), valueAt(typed, place.at), path, paths === null));
  });
  const differing = widened(blind.filter((part) => differences.some((path) => isWithin(path, part))));
  if (kind !== 'check' || differing.length === 0) return { answer: stored };
  return { answer: withTyped(stored, differing), dispute: { paths: differing, stored } };
}

/** As `withoutParts` leaves it. */
function isLeftOut(answer: Json, path: Path): boolean {
  const value = valueAt(answer, path);
  return value === undefined || (value === null && typeof path.at(-1) === 'number');
}

/** Unless it is taken `whole`, a list is the value that says whether it is complete, and its entries are others. */
export function isSameValue(spec: FieldSpec, a: unknown, b: unknown, path: Path, whole: boolean): boolean {
  if (!whole && Array.isArray(a) && Array.isArray(b)) return a.length === b.length;
  return same(spec, a as Json, b as Json, path);
}

/** What the reviewer starts from: the answer without what is asked blind. */
export function draftOf(spec: FieldSpec, row: CertifiedRow, { question, answer }: Waiting): Json {
  return withoutParts(question.dispute?.stored ?? answer, [...question.blind, ...keptFromSight(spec, row)]);
}

/** The two answers of a second look, which nothing tells apart. */
export function candidatesOf(spec: FieldSpec, row: CertifiedRow, { question: { dispute } }: Waiting): Json[] {
  if (!dispute) return [];
  const both = dispute.theirsFirst ? [dispute.theirs, dispute.stored] : [dispute.stored, dispute.theirs];
  return both.map((each) => JSON.parse(canonicalJson(withoutParts(each, keptFromSight(spec, row)))));
}

/** Values that a later blind check will ask about, or that give this one away; and a stated confidence, which would tell why the row was drawn. */
function keptFromSight(spec: FieldSpec, { values, waiting }: CertifiedRow): Path[] {
  const { question } = waiting as Waiting;
  const later = values.filter(({ due, number }) => due === 'check' && !question.values.includes(number));
  // A list that is due stays in sight while its entries are asked about, and a candidate must be whole to be chosen.
  const isApart = (path: Path): boolean => !question.blind.some((part) => isWithin(part, path) || isWithin(path, part));
  const telling = question.telling?.filter((path) => question.dispute || isApart(path)) ?? [];
  const paths = [...later.map(({ path }) => path).filter(isApart), ...telling];
  return [...(question.blind.length > 0 ? paths : []), ...confidencePath(spec)];
}

function confidencePath({ confidenceField }: FieldSpec): Path[] {
  return confidenceField === undefined ? [] : [stepsOf(confidenceField)];
}
