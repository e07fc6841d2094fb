// A field in which the model states its own confidence. It is no claim about the source, and no part of the answer.
import { RetryableFailure } from '../../core/failures.js';
import { canonicalJson, isRecord, type Json, type JsonSchema, leaves, type Path } from '../../core/json.js';
import { Shape } from '../../core/json-schema.js';
import type { Task } from '../definition.js';
import { covers, stepsOf } from '../grounding/fields.js';

export function confidenceFieldOf({ confidence }: Pick<Task, 'confidence'>): string | undefined {
  return typeof confidence === 'object' && 'field' in confidence ? confidence.field : undefined;
}

/** Whether `path` is the confidence field, or lies within it. */
export function statesConfidence(path: Path, field: string | undefined): boolean {
  return field !== undefined && covers(stepsOf(field), path);
}

/** A copy of the value without the confidence field. */
export function withoutConfidence(value: Json, field: string | undefined, path: Path = []): Json {
  if (field === undefined) return value;
  if (Array.isArray(value)) return value.map((entry, at) => withoutConfidence(entry, field, [...path, at]));
  if (!isRecord(value)) return value;
  const kept = Object.entries(value).filter(([key]) => !statesConfidence([...path, key], field));
  return Object.fromEntries(kept.map(([key, part]) => [key, withoutConfidence(part, field, [...path, key])]));
}

/** Whether a reviewer changed the model's answer. A change to the confidence field alone is no correction. */
export function isCorrection(before: Json, after: Json, confidenceField: string | undefined): boolean {
  const [a, b] = [before, after].map((value) => canonicalJson(withoutConfidence(value, confidenceField)));
  return a !== b;
}

/**
 * What the field states, and about which path: `lines[].sure` is about each line, and `sure: { total }` about `total`.
 * Throws a `RetryableFailure` for a number that is off its scale, which is 0 to 1 unless the schema has a maximum.
 */
export function statedConfidence(value: unknown, field: string, schema: JsonSchema = {}): [Path, number][] {
  const { length } = stepsOf(field);
  return [...leaves(value as Json)].flatMap(([path, stated]): [Path, number][] => {
    if (!statesConfidence(path, field) || stated == null) return [];
    const { branches } = path.reduce((shape, key) => shape.at(key), new Shape(schema));
    const top = topOfScale(branches);
    const share = typeof stated === 'boolean' ? Number(stated) : typeof stated === 'number' ? stated / top : Number.NaN;
    if (!(share >= 0 && share <= 1)) throw new RetryableFailure(`It must be a number from 0 to ${top}.`, { path });
    return [[[...path.slice(0, length - 1), ...path.slice(length)], share]];
  });
}

function topOfScale(branches: readonly JsonSchema[]): number {
  // zod gives every integer the largest safe one as its maximum.
  const bounds = branches.flatMap((branch) => [branch.maximum, branch.const, branch.enum].flat());
  return Math.max(1, ...bounds.filter((bound): bound is number => Number(bound) < Number.MAX_SAFE_INTEGER));
}
