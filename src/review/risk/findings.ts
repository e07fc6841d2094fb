// What people have found a result's values to be.
import { CHECKED, WRONG } from '../../core/certify/progress.js';
import type { CertifiedRow, RowValue } from '../../core/certify/row.js';
import { coveredValues, targetsOf } from '../../core/certify/targets.js';
import { placesIn } from '../../core/edit.js';
import { type FieldSpec, valuesOf } from '../../core/fields.js';
import { type Json, type Path, valueAt } from '../../core/json.js';
import type { StoredCertificate } from '../../ledger/certificates/certificates.js';
import { isSameValue } from '../certify/answer.js';

/** One value of a model's answer. A wrong one has a `correction`, unless its row was rejected. */
export interface Finding {
  path: Path;
  wrong: boolean;
  correction?: Json;
}

/** A model's result, the certificate's numbers for its values, and what people have found in it. */
export interface NumberedResult {
  result: Json;
  numbers: number[];
  findings: Finding[];
}

/** The model's latest result in a row's record. Undefined if the row had none when the certificate began. */
export function numberedResultOf(
  { maxError, summary: { spec = {} } }: StoredCertificate,
  { original, again, values }: CertifiedRow,
): NumberedResult | undefined {
  const result = again ? again.result : original;
  if (result === undefined) return undefined;
  const paths = coveredValues(result, spec, targetsOf(maxError)).map(({ path }) => path);
  const numbers = again?.numbers ?? values.slice(0, paths.length).map(({ number }) => number);
  const byNumber = new Map(values.map((value) => [value.number, value]));
  const numbered = numbers.map((number) => byNumber.get(number) as RowValue);
  return { result, numbers, findings: findingsIn(spec, result, numbered, paths) };
}

/** Undefined if nobody has looked at it. */
function isWrong({ marks, review, correction }: RowValue): boolean | undefined {
  if (marks & WRONG || review?.changed || correction !== undefined) return true;
  return marks & CHECKED || review ? false : undefined;
}

/** `numbered` are the certificate's values of `result`, and `paths` are where they stood in it. */
function findingsIn(spec: FieldSpec, result: Json, numbered: readonly RowValue[], paths: readonly Path[]): Finding[] {
  return numbered.flatMap((value, at) => {
    const [path, wrong, { correction }] = [paths[at] as Path, isWrong(value), value];
    if (wrong === undefined) return [];
    if (path.length > 0) return { path, wrong, correction };
    if (wrong && correction !== undefined) return findingsBetween(spec, result, correction);
    const values = valuesOf(result, spec);
    // A rejection does not say which value was wrong.
    return wrong && values.length !== 1 ? [] : values.map(([each]) => ({ path: each, wrong }));
  });
}

/** Each value of `result`, by a whole answer that is known to be right. */
export function findingsBetween(spec: FieldSpec, result: Json, truth: Json): Finding[] {
  const placeOf = placesIn(spec, result, truth);
  return valuesOf(result, spec).map(([path, value]) => {
    const place = placeOf(path);
    const correction = (('at' in place ? valueAt(truth, place.at) : null) ?? null) as Json;
    return isSameValue(spec, value, correction, path, false)
      ? { path, wrong: false }
      : { path, wrong: true, correction };
  });
}
