import { canonicalJson, isRecord, type Path } from '../json.js';
import type { Shape } from '../json-schema.js';
import { clip } from '../text.js';
import type { Issue } from '../verdict.js';
import { type Draft, sameDraft } from './draft.js';

// A schema drops or ignores the keys that it does not declare. Where its own fields are optional, data under another
// key would pass as an answer that found nothing.

const ERROR_KEY = /^(?:errors?|errormessage|refusal)$/;
/** What stands under these keys is not the answer, however well it fits. */
const NOT_A_WRAPPER = /^(?:example|schema|template|input)$/;
/** Text under these keys is about the answer, and no part of it. */
const COMMENTARY = /^(?:reasoning|rationale|explanation|thinking|thoughts?|\$schema)$/;

/** The form in which `dueDate`, `due_date` and `Due Date` are the same. */
export function foldKey(key: string): string {
  return key
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

/** The one field that `key` is a spelling of. */
export function fieldNamed(key: string, fields: readonly string[]): string | undefined {
  if (fields.includes(key)) return key;
  const alike = fields.filter((field) => foldKey(field) === foldKey(key));
  return alike.length === 1 ? alike[0] : undefined;
}

/** Whether two names are at most one letter apart, or one swap of letters. */
export function isTypo(first: string, second: string): boolean {
  const [a, b] = [foldKey(first), foldKey(second)];
  if (a === b) return true;
  if (Math.max(a.length, b.length) < 4) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const agreeFrom = (x: number, y: number): boolean => a.slice(at + x) === b.slice(at + y);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && agreeFrom(2, 2);
  return agreeFrom(1, 1) || agreeFrom(1, 0) || agreeFrom(0, 1) || swapped;
}

/** The object with its keys spelt as the schema spells them, or undefined if none changes. */
export function respell(object: Map<string, Draft>, shape: Shape): Map<string, Draft> | undefined {
  const fields = fixedFields(shape);
  const respelt = new Map<string, Draft>();
  for (const [key, value] of object) {
    const field = fieldNamed(key, fields) ?? key;
    if (respelt.has(field) && !sameDraft(respelt.get(field), value)) return undefined;
    respelt.set(field, value);
  }
  return [...object.keys()].every((key) => respelt.has(key)) ? undefined : respelt;
}

/** The answer within a wrapper such as `{ "invoice": … }`: an object that stands alone, and has only declared fields. */
export function unwrap(object: Map<string, Draft>, shape: Shape): Map<string, Draft> | undefined {
  const fields = fixedFields(shape);
  const [key = ''] = object.keys();
  const inner = object.get(key);
  if (object.size !== 1 || !(inner instanceof Map) || inner.size === 0 || fieldNamed(key, fields)) return undefined;
  if ([ERROR_KEY, NOT_A_WRAPPER].some((pattern) => pattern.test(foldKey(key)))) return undefined;
  return [...inner.keys()].every((each) => fieldNamed(each, fields)) ? inner : unwrap(inner, shape);
}

/** An issue for each undeclared key that may hold what a declared field lacks. Beside a full answer they do no harm. */
export function misplacedData(value: unknown, shape: Shape, path: Path = []): Issue[] {
  if (shape.branches.length === 0) return [];
  if (Array.isArray(value)) return value.flatMap((item, at) => misplacedData(item, shape.at(at), [...path, at]));
  if (!isRecord(value)) return [];
  const own = shape.narrow((key) => value[key]);
  const fields = fixedFields(own);
  return Object.entries(value).flatMap(([key, part]) => {
    if (fields.length === 0 || fields.includes(key)) return misplacedData(part, own.at(key), [...path, key]);
    const message = isEmpty(part) ? undefined : objectionTo(key, value, own);
    return message ? [{ rule: 'schema', path: [...path, key], message }] : [];
  });
}

function objectionTo(key: string, object: Record<string, unknown>, shape: Shape): string | undefined {
  const [fields, data] = [shape.keys, object[key]];
  const useInstead = (field: string): string => `This field is not in the schema. If it is "${field}", name it so.`;
  const spelling = fieldNamed(key, fields);
  if (spelling) return canonicalJson(object[spelling]) === canonicalJson(data) ? undefined : useInstead(spelling);

  const listing = `This field is not in the schema, whose fields here are: ${clip(fields.join(', '), 1000)}.`;
  const empty = fields.filter((field) => isEmpty(object[field]));
  const nested = keysWithin(data).some((inner) => empty.includes(fieldNamed(inner, fields) as string));
  const isError = ERROR_KEY.test(foldKey(key)) && typeof data !== 'boolean';
  const onlyData = empty.length === fields.length;
  const takesOthers = shape.branches.some(({ additionalProperties }) => additionalProperties);
  if (takesOthers) return onlyData && (nested || isError) ? listing : undefined;

  const absent = fields.filter((field) => object[field] === undefined);
  const meant = absent.find((field) => resembles(key, field));
  if (meant) return useInstead(meant);
  const continued = fields.find(
    (field) => Array.isArray(data) && Array.isArray(object[field]) && resembles(key, field),
  );
  if (continued) return `This field is not in the schema. If its entries belong in "${continued}", put them there.`;
  const belongsDeeper = empty.some((field) => fieldNamed(key, shape.at(field).keys));
  if (onlyData || nested || isError || belongsDeeper) return listing;
  if (empty.length === 0 || (typeof data === 'string' && COMMENTARY.test(foldKey(key)))) return undefined;
  return `This field is not in the schema. Put its data in the field that it belongs to (${clip(empty.join(', '), 1000)}), or else leave it out.`;
}

/** The fields of an object. None for a map, whose keys are data. */
function fixedFields(shape: Shape): string[] {
  const isMap = shape.branches.some(
    ({ type = 'object', properties, patternProperties, additionalProperties: others }) =>
      type === 'object' && (!properties || patternProperties || (isRecord(others) && Object.keys(others).length > 0)),
  );
  return isMap ? [] : [...shape.keys];
}

/** As `totl`, `totals` and `total_amount` resemble `total`. */
function resembles(key: string, field: string): boolean {
  const [shorter = '', longer = ''] = [foldKey(key), foldKey(field)].sort((a, b) => a.length - b.length);
  return isTypo(key, field) || (shorter.length > 2 && longer.includes(shorter));
}

/** The keys, at any depth, under which a value holds something. */
function keysWithin(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, part]) => (isEmpty(part) ? [] : [key, ...keysWithin(part)]));
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (isRecord(value) && !(value instanceof Date)) return Object.values(value).every(isEmpty);
  return value === undefined || value === null || value === '';
}
