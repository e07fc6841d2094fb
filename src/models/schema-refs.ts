import { isRecord, type JsonSchema, valueAt } from '../core/json.js';

/** What a `$ref` within `root` points to; undefined for one that leads elsewhere. */
export function resolveRef(root: JsonSchema, ref: string): JsonSchema | undefined {
  if (ref !== '#' && !ref.startsWith('#/')) return undefined;
  const path = ref.split('/').slice(1);
  const target = valueAt(
    root,
    path.map((key) => decodeURIComponent(key).replaceAll('~1', '/').replaceAll('~0', '~')),
  );
  return isRecord(target) ? target : undefined;
}

export function propertiesOf(schema: JsonSchema): [string, unknown][] {
  return isRecord(schema.properties) ? Object.entries(schema.properties) : [];
}

export function requiredOf(schema: JsonSchema): string[] {
  return Array.isArray(schema.required) ? schema.required : [];
}

export function branchesOf(schema: JsonSchema): unknown[] | undefined {
  const branches = schema.anyOf ?? schema.oneOf;
  return Array.isArray(branches) ? branches : undefined;
}

/** The types that a schema names, or else those that its keywords imply. Empty when it takes any. */
export function typesOf(schema: JsonSchema): string[] {
  if (schema.type) return [schema.type].flat() as string[];
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values)) return [...new Set(values.map(typeOfValue))];
  if (schema.properties) return ['object'];
  return schema.items || schema.prefixItems ? ['array'] : [];
}

function typeOfValue(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}
