import { isRecord, type Json, type JsonObject, type JsonSchema } from '../../../src/core/json.js';
import { branchesOf, labelsOf, propertiesOf, requiredOf, typeOf } from '../../../src/core/json-schema.js';

/** The control that suits a value. What no other control can show without loss is `json`. */
export type Control =
  | { kind: 'text' | 'date' | 'number' | 'json' }
  | { kind: 'choice'; options: Json[] }
  | { kind: 'object'; properties: Record<string, unknown>; required: string[]; others: unknown }
  | { kind: 'list'; prefix: unknown[]; items: unknown };

export type Shape = Control & {
  nullable: boolean;
  description?: string;
  /** The types that a union offers, by name. Any other schema has one. */
  types: string[];
  /** Which of `types` the control is for. */
  type: number;
};

export const TEXT = 'text';

const TYPE_NAMES: Record<string, string> = { string: TEXT, integer: 'number', boolean: 'true or false', array: 'list' };

/** Chooses by the schema. Among a union's types it takes the `chosen` one, or else the one that fits the value best. */
export function shapeOf(schema: unknown, value: Json | undefined, root: JsonSchema | null, chosen?: number): Shape {
  const all = branchesOf(schema, root ?? {});
  const branches = all.filter((branch) => branch.type !== 'null');
  const description = all.map((branch) => branch.description).find((text) => typeof text === 'string');

  const tags = tagsOf(branches.filter((branch) => branch.properties));
  const nameOf = (branch: JsonSchema): string => typeName(branch, Object.keys(tags).length > 0);
  const types = [...new Set(branches.map(nameOf))];
  const [branch = {}] = branches
    .filter((each) => chosen === undefined || nameOf(each) === types[chosen])
    .sort((a, b) => fit(b, value) - fit(a, value));
  const common = { nullable: branches.length < all.length, description, types, type: types.indexOf(nameOf(branch)) };
  if (!isChoice(branch)) return { ...common, ...controlOf(branch, value, tags) };
  return { ...common, kind: 'choice', options: branches.flatMap(labelsOf) as Json[] };
}

function controlOf(branch: JsonSchema, value: Json | undefined, tags: Record<string, JsonSchema>): Control {
  const type = branch.type ?? (value === undefined ? undefined : typeOf(value));
  const blank = value === undefined || value === null;
  const scalar = blank || typeof value !== 'object';
  if (type === 'object' && (blank || isRecord(value))) {
    const properties = { ...propertiesOf(branch), ...(branch.properties ? tags : {}) };
    const others = branch.additionalProperties;
    if (Object.keys(properties).length > 0 || !branch.type)
      return { kind: 'object', properties, required: requiredOf(branch), others };
  }
  if (type === 'array' && (blank || Array.isArray(value)))
    return { kind: 'list', prefix: [branch.prefixItems, branch.items].find(Array.isArray) ?? [], items: branch.items };
  if (type === 'boolean' && scalar) return { kind: 'choice', options: [true, false] };
  if ((type === 'number' || type === 'integer') && scalar) return { kind: 'number' };
  if (type === 'string' && scalar) return { kind: branch.format === 'date' ? 'date' : 'text' };
  return { kind: 'json' };
}

/** Branches with one name are one type to a reviewer: all literals, say, or objects that a tag tells apart. */
function typeName(branch: JsonSchema, tagged: boolean): string {
  if (isChoice(branch)) return 'choice';
  if (branch.properties) return tagged ? 'object' : `{ ${Object.keys(propertiesOf(branch)).join(', ')} }`;
  if (branch.format === 'date') return 'date';
  const { type = 'JSON', items } = branch;
  const name = TYPE_NAMES[String(type)] ?? String(type);
  return isRecord(items) && items.type ? `${name} of ${typeName(items, false)}` : name;
}

/** The schema of one part of an object or a list. */
export function schemaAt(shape: Shape, key: string | number): unknown {
  if (shape.kind === 'list') return shape.prefix[Number(key)] ?? shape.items;
  if (shape.kind !== 'object') return undefined;
  return Object.hasOwn(shape.properties, key) ? shape.properties[key] : shape.others || undefined;
}

/** What a new value starts as. It makes up nothing that a reviewer could approve by mistake. */
export function blankOf({ kind }: Shape): Json {
  return kind === 'object' ? {} : kind === 'list' ? [] : null;
}

/** How well a branch of a union describes a value. A matching tag outweighs any number of shared keys. */
function fit(branch: JsonSchema, value: Json | undefined): number {
  if (isChoice(branch)) return labelsOf(branch).includes(value) ? 2 : 0;
  if (value === undefined || (branch.type === 'integer' ? 'number' : branch.type) !== typeOf(value)) return 0;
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
  const labels = isRecord(schema) ? labelsOf(schema) : [];
  return labels.length === 1 ? labels[0] : undefined;
}

function isChoice(schema: JsonSchema): boolean {
  return labelsOf(schema).length > 0;
}
