import { isRecord, type Json, type JsonObject, type JsonSchema } from '../../../src/core/json.js';

/** The control that suits a value. What no other control can show without loss is `json`. */
export type Shape = { nullable: boolean; description?: string } & (
  | { kind: 'text' | 'date' | 'number' | 'json' }
  | { kind: 'choice'; options: Json[] }
  | { kind: 'object'; properties: Record<string, unknown>; required: string[]; others: unknown }
  | { kind: 'list'; prefix: unknown[]; items: unknown }
);

/** Bounds a chain of references that never reaches a type. */
const MAX_HOPS = 16;

/** Chooses by the schema and, where that leaves a choice or says nothing, by the value. */
export function shapeOf(schema: unknown, value: Json | undefined, root: JsonSchema | null): Shape {
  const all = branchesOf(schema, root, MAX_HOPS);
  const branches = all.filter((branch) => branch.type !== 'null' && branch.const !== null);
  const description = all.map((branch) => branch.description).find((text) => typeof text === 'string');
  const common = { nullable: branches.length < all.length, description };

  const options = branches.map(optionsOf);
  if (options.length > 0 && options.every(Boolean)) {
    const values = options.flat() as Json[];
    const nullable = common.nullable || values.includes(null);
    return { ...common, nullable, kind: 'choice', options: values.filter((option) => option !== null) };
  }

  const branch = branches.toSorted((a, b) => fit(b, value) - fit(a, value))[0] ?? {};
  const type = branch.type ?? (branch.properties ? 'object' : typeOf(value));
  const blank = value === undefined || value === null;
  const scalar = blank || typeof value !== 'object';
  if (type === 'object' && (blank || isRecord(value))) {
    const properties = { ...propertiesOf(branch), ...tagsOf(branches) };
    const others = branch.additionalProperties;
    if (Object.keys(properties).length > 0 || !branch.type)
      return { ...common, kind: 'object', properties, required: listOf(branch.required) as string[], others };
  }
  if (type === 'array' && (blank || Array.isArray(value)))
    return { ...common, kind: 'list', prefix: listOf(branch.prefixItems ?? branch.items), items: branch.items };
  if (type === 'boolean' && scalar) return { ...common, kind: 'choice', options: [true, false] };
  if ((type === 'number' || type === 'integer') && scalar) return { ...common, kind: 'number' };
  if (type === 'string' && scalar) return { ...common, kind: branch.format === 'date' ? 'date' : 'text' };
  return { ...common, kind: 'json' };
}

/** What a new value starts as. It makes up nothing that a reviewer could approve by mistake. */
export function blankOf({ kind }: Shape): Json {
  return kind === 'object' ? {} : kind === 'list' ? [] : null;
}

/** The schema as a list of alternatives with one type each. */
function branchesOf(schema: unknown, root: JsonSchema | null, hops: number): JsonSchema[] {
  if (!isRecord(schema) || hops === 0) return [{}];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const expand = (part: unknown): JsonSchema[] => branchesOf(part, root, hops - 1);
  const factors = [
    ...(typeof $ref === 'string' ? [expand(pointedAt($ref, root))] : []),
    ...listOf(allOf).map(expand),
    ...[anyOf, oneOf].filter(Array.isArray).map((choices) => choices.flatMap(expand)),
    Array.isArray(own.type) ? own.type.map((type) => ({ ...own, type })) : [own],
  ];
  return factors.reduce((merged, factor) => merged.flatMap((a) => factor.map((b) => merge(a, b))));
}

function merge(a: JsonSchema, b: JsonSchema): JsonSchema {
  if (!a.properties && !b.properties) return { ...a, ...b };
  const properties = { ...propertiesOf(a), ...propertiesOf(b) };
  return { ...a, ...b, properties, required: [...listOf(a.required), ...listOf(b.required)] };
}

function pointedAt(reference: string, root: JsonSchema | null): unknown {
  const keys = decodeURIComponent(reference).split('/').slice(1);
  return keys.reduce<unknown>(
    (part, key) => (part as JsonSchema | undefined)?.[key.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
}

/** How well a branch of a union describes a value. A matching tag outweighs any number of shared keys. */
function fit(branch: JsonSchema, value: Json | undefined): number {
  if ((branch.type === 'integer' ? 'number' : branch.type) !== typeOf(value)) return 0;
  if (!isRecord(value)) return 1;
  return Object.entries(propertiesOf(branch))
    .filter(([key]) => Object.hasOwn(value, key))
    .reduce((score, [key, part]) => score + (tagOf(part) === (value as JsonObject)[key] ? 1000 : 1), 1);
}

/** The keys that tell the branches of a union apart, each as a choice, so that a reviewer can switch branch. */
function tagsOf(branches: JsonSchema[]): Record<string, JsonSchema> {
  const tags = Object.keys(propertiesOf(branches[0] ?? {})).map(
    (key) => [key, branches.map((branch) => tagOf(propertiesOf(branch)[key]))] as const,
  );
  return Object.fromEntries(
    tags.flatMap(([key, values]) => (values.includes(undefined) ? [] : [[key, { enum: [...new Set(values)] }]])),
  );
}

function tagOf(schema: unknown): unknown {
  const options = isRecord(schema) ? optionsOf(schema) : undefined;
  return options?.length === 1 ? options[0] : undefined;
}

function optionsOf(schema: JsonSchema): unknown[] | undefined {
  return 'const' in schema ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;
}

function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isRecord(schema.properties) ? schema.properties : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function typeOf(value: Json | undefined): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}
