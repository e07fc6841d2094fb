// A field is a path in the schema, such as `total` or `lines[].amount`. A value is what stands at one place of a field
// in one answer, such as `lines[2].amount`. A list is a value too: the one that says whether it is complete.
import { formatPath, isRecord, type Json, type JsonSchema, type Path, valueAt } from './json.js';
import { Shape, shapeAt } from './json-schema.js';
import { isTypo } from './reading/keys.js';
import { clip } from './text.js';

/** What a task says about the fields of its answers. A job's `Spec` is one. */
export interface FieldSpec {
  schema?: JsonSchema | null;
  /** The lists whose order means nothing. */
  unordered?: readonly string[];
  /** The field in which the model states its confidence. It is no part of the answer. */
  confidenceField?: string;
}

export type Value = [path: Path, value: Exclude<Json, Record<string, Json>>];

/** A value that can be looked up in a text. */
export type Quotable = string | number;

const MAX_FIELD_DEPTH = 5;

/** `lines[].price` as `['lines', '*', 'price']`. */
export function stepsOf(field: string): string[] {
  return field
    .replaceAll('[]', '.*')
    .split(/[.[\]]/)
    .filter(Boolean);
}

/** `['lines', 2, 'price']` as `lines[].price`. */
export function fieldOf(path: Path): string {
  return formatPath(path).replace(/\[\d+\]/g, '[]');
}

/** The fields that the schema declares, in its order. A schema that contains itself is followed only so far. */
export function declaredFields({ schema, confidenceField }: FieldSpec): string[] {
  const beneath = (shape: Shape, path: Path): Path[] =>
    shape.keys.flatMap((key) => {
      const [own, part] = [[...path, key], shape.at(key)];
      if (statesConfidence(own, confidenceField)) return [];
      return own.length >= MAX_FIELD_DEPTH ? [own] : [own, ...beneath(part, own), ...beneath(part.at(0), [...own, 0])];
    });
  return schema ? beneath(new Shape(schema), []).map(fieldOf) : [];
}

/** A field covers all that lies beneath it. */
export function covers(steps: readonly string[], path: Path): boolean {
  return steps.length <= path.length && steps.every((step, at) => step === '*' || step === String(path[at]));
}

/** Whether the field covers `path`, or lies beneath it. */
export function touches(steps: readonly string[], path: Path): boolean {
  return covers(steps.slice(0, path.length), path);
}

export function isInList(path: Path): boolean {
  return path.some((key) => typeof key === 'number');
}

let confidence = { field: '', steps: stepsOf('') };

/** Whether `path` is the confidence field, or lies within it. */
export function statesConfidence(path: Path, field: string | undefined): boolean {
  if (field === undefined) return false;
  // This is asked of every key of every answer.
  if (field !== confidence.field) confidence = { field, steps: stepsOf(field) };
  return covers(confidence.steps, path);
}

/**
 * The values of an answer, each list before its entries. With a schema, a field that the answer leaves out is null.
 * With `field`, only its values, and what could hide one: each list on the way, and a null in the place of an object.
 */
export function valuesOf(answer: Json, { schema, confidenceField }: FieldSpec = {}, field?: string): Value[] {
  const [values, steps] = [[] as Value[], field === undefined ? undefined : stepsOf(field)];
  const visit = (part: Json, path: Path, shape?: Shape): void => {
    if ((steps && !touches(steps, path)) || statesConfidence(path, confidenceField)) return;
    if (!isRecord(part)) values.push([path, part]);
    if (typeof part !== 'object' || part === null) return;
    const own = Array.isArray(part) ? shape : shape?.narrow((key) => part[key]);
    const given = Array.isArray(part) ? [...part.keys()] : Object.keys(part);
    const keys = own && !Array.isArray(part) ? new Set([...given, ...own.keys]) : given;
    for (const key of keys) visit((valueAt(part, [key]) ?? null) as Json, [...path, key], own?.at(key));
  };
  visit(answer, [], schema ? shapeAt(schema, []) : undefined);
  return values;
}

/** Where any of the answers has a value, with each list taken whole. Reports and agreement count by these. */
export function outerPathsOf(answers: readonly Json[], { confidenceField }: FieldSpec): Path[] {
  const paths = answers.flatMap((answer) => valuesOf(answer, { confidenceField })).map(([path]) => path);
  return [...new Map(paths.filter((path) => !isInList(path)).map((path) => [JSON.stringify(path), path])).values()];
}

export function quotablesOf(answer: Json, spec?: FieldSpec): [Path, Quotable][] {
  return valuesOf(answer, spec).filter((each): each is [Path, Quotable] => isQuotable(each[1]));
}

export function isQuotable(value: unknown): value is Quotable {
  return typeof value === 'number' || (typeof value === 'string' && !isBlank(value));
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

/** Why `field` names nothing in the schema, or nothing that `check` accepts. Undefined if it does. */
export function problemWithField(
  field: string,
  schema: JsonSchema = {},
  check: (shape: Shape) => string | undefined = () => undefined,
): string | undefined {
  const problemAt = (shape: Shape, [step, ...rest]: string[]): string | undefined => {
    if (shape.branches.length === 0 || shape.branches.some(({ type }) => !type)) return undefined;
    if (step === undefined) return check(shape);
    const { keys } = shape;
    const takesAnyKey = shape.branches.some(
      ({ type, properties, additionalProperties, patternProperties }) =>
        type === 'object' && (!properties || additionalProperties || patternProperties),
    );
    const parts = [
      ...(shape.admits('array') && /^(?:\*|\d+)$/.test(step) ? [step === '*' ? 0 : Number(step)] : []),
      ...(step === '*' ? keys : keys.filter((key) => key === step)),
      // An open object may have any field, but one that is a slip for a declared field is not meant as another.
      ...(takesAnyKey && !keys.some((key) => isTypo(key, step)) ? [step] : []),
    ];
    const problems = parts.map((key) => problemAt(shape.at(key), rest));
    if (parts.length > 0) return problems.includes(undefined) ? undefined : problems[0];
    if (shape.admits('array')) return `"${step}" follows a list, so write [] before it, as in lines[].price`;
    const known = keys.length > 0 ? `The fields there are: ${clip(keys.join(', '), 400)}` : 'It has no fields there';
    return `the schema has no ${step === '*' ? 'list there' : `field "${step}"`}. ${known}`;
  };
  return problemAt(new Shape(schema), stepsOf(field));
}
