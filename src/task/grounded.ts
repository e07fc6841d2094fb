import { UsageError } from '../core/errors.js';
import { RetryableFailure } from '../core/failures.js';
import { cellOf, foldColumn, type Row, type Span } from '../core/item.js';
import { canonicalJson, isRecord, type Json, type JsonSchema, leaves, type Path, valueAt } from '../core/json.js';
import { Shape } from '../core/json-schema.js';
import { clip } from '../core/text.js';
import type { Issue } from '../core/verdict.js';
import { Source } from './grounding/source.js';

export interface GroundedOptions {
  /** Such as `total`, `lines[].price` or `lines.*.price`. Default: every string and number in the answer. */
  fields?: string[];
  /** The column that holds the source. Default: every text cell of the row but its id. */
  column?: string;
}

export interface GroundedValidator {
  (value: unknown, context: { input: Row }): void;
  /** Stands for the validator's code in the task's version. */
  fingerprint: string;
}

/** A validator that refuses values which do not occur in the source. Null, absent and blank values pass. */
export function grounded(options: string[] | GroundedOptions = {}): GroundedValidator {
  const { fields, column } = checkOptions(Array.isArray(options) ? { fields: options } : options);
  const patterns = fields?.map(stepsOf) ?? [[]];

  const validator = (value: unknown, { input }: { input: Row }): void => {
    const sources = sourcesOf(input, column);
    if (sources.size === 0) throw noSource(input, column);
    const failures = factsOf(value)
      .filter(([path, fact]) => patterns.some((steps) => covers(steps, path)) && !find(fact, sources))
      .map(
        ([path, fact]) =>
          new RetryableFailure(`${show(fact)} does not occur in the source.`, {
            path,
            feedback: 'Copy it as the source has it. Do not guess or work it out.',
          }),
      );
    if (failures.length > 0) throw new AggregateError(failures, 'Some values do not occur in the source.');
  };
  // Set by hand, because a bundler may rename the function, and its name is the rule's.
  Object.defineProperty(validator, 'name', { value: 'grounded' });
  return Object.assign(validator, { fingerprint: `grounded ${canonicalJson({ fields, column })}` });
}

/** Where each string and number of `value` first occurs in the row. */
export function locate(value: Json, input: Row): Span[] {
  const sources = sourcesOf(input);
  return factsOf(value).flatMap(([path, fact]) => {
    const place = find(fact, sources);
    return place ? [{ path, ...place }] : [];
  });
}

/**
 * The fields that changed on a retry to something that is not in the source. All of the `earlier` answers count,
 * so a value that was bent on the second attempt is still flagged on the third. Labels of `schema` are left out.
 */
export function bentFields(value: Json, earlier: Json[], input: Row, schema: JsonSchema = {}): Issue[] {
  const sources = sourcesOf(input);
  if (earlier.length === 0 || sources.size === 0) return [];
  const root = new Shape(schema);
  return factsOf(value).flatMap(([path, fact]) => {
    const changes = earlier.map((answer) => valueAt(answer, path)).filter((old) => !isSame(old, fact));
    const isLabel = (): boolean => path.reduce((shape, key) => shape.at(key), root).labels.includes(fact);
    if (changes.length === 0 || isLabel() || find(fact, sources)) return [];
    const message = `Changed on a retry from ${show(changes.at(-1))} to ${show(fact)}, which does not occur in the source.`;
    return [{ rule: 'changed_not_in_source', path, message }];
  });
}

type Fact = string | number;

/** The strings and numbers in a value, with the dates and big integers that a schema's transforms made. */
function factsOf(value: unknown): [Path, Fact][] {
  const text = JSON.stringify(value ?? null, (_key, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  return [...leaves(JSON.parse(text) as Json)].filter(
    (leaf): leaf is [Path, Fact] =>
      typeof leaf[1] === 'number' || (typeof leaf[1] === 'string' && leaf[1].trim() !== ''),
  );
}

function isSame(old: unknown, fact: Fact): boolean {
  if (typeof old !== 'string' && typeof old !== 'number') return false;
  return typeof old === typeof fact ? old === fact : old !== '' && Number(old) === Number(fact);
}

/** The validator, `locate` and `bentFields` all look at the same row, so its indexes live as long as it does. */
const indexed = new WeakMap<Row, Map<string, Source>>();

function sourcesOf(input: Row, column?: string): Map<string, Source> {
  const known = indexed.get(input) ?? new Map<string, Source>();
  indexed.set(input, known);
  const sources = new Map<string, Source>();
  for (const name of column === undefined ? Object.keys(input).filter((key) => foldColumn(key) !== 'id') : [column]) {
    const cell = cellOf(input, name);
    if (typeof cell !== 'string' && typeof cell !== 'number') continue;
    const source = known.get(name)?.text === String(cell) ? (known.get(name) as Source) : new Source(String(cell));
    known.set(name, source);
    sources.set(name, source);
  }
  return sources;
}

function find(fact: Fact, sources: Map<string, Source>): Omit<Span, 'path'> | undefined {
  for (const [column, source] of sources) {
    const range = source.find(fact);
    if (range) return { column, ...range };
  }
  return undefined;
}

function stepsOf(field: string): string[] {
  return field
    .replaceAll('[]', '.*')
    .split(/[.[\]]/)
    .filter(Boolean);
}

/** A field covers all that lies beneath it. */
function covers(steps: readonly string[], path: Path): boolean {
  return steps.length <= path.length && steps.every((step, at) => step === '*' || step === String(path[at]));
}

function checkOptions(options: unknown): GroundedOptions {
  const isName = (name: unknown): boolean => typeof name === 'string' && name.trim() !== '';
  if (isRecord(options)) {
    const { fields, column, ...unknown } = options;
    const fieldsFit = fields === undefined || (Array.isArray(fields) && fields.length > 0 && fields.every(isName));
    if (fieldsFit && (column === undefined || isName(column)) && Object.keys(unknown).length === 0) return options;
  }
  throw new UsageError(
    `grounded cannot use ${show(options)}. Give it a list of fields, such as ["total"], or { fields, column }.`,
  );
}

function noSource(input: Row, column: string | undefined): UsageError {
  const lack = column === undefined ? 'no text' : `no text in a column "${column}"`;
  return new UsageError(
    `The row has ${lack} to look values up in; its columns are ${Object.keys(input).join(', ')}. Set grounded's "column" to one that holds the source.`,
  );
}

function show(value: unknown): string {
  return clip(JSON.stringify(value) ?? 'nothing', 120);
}
