import { isRecord, type JsonSchema, type Path, valueAt } from './json.js';

export type JsonType = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object';

/** An intersection of unions multiplies its branches. Past this many, the schema is taken to say nothing. */
const MAX_BRANCHES = 2000;

const expansions = new WeakMap<JsonSchema, WeakMap<JsonSchema, JsonSchema[]>>();

/**
 * A part of the schema `root` as a list of alternatives: references are followed, `allOf` is merged, and unions are
 * laid side by side. Each alternative has one `type`, or none if it takes any value.
 */
export function branchesOf(schema: unknown, root: JsonSchema): JsonSchema[] {
  if (!isRecord(schema)) return [{}];
  const known = expansions.get(root) ?? new WeakMap<JsonSchema, JsonSchema[]>();
  expansions.set(root, known);
  const branches = known.get(schema) ?? expand(schema, root, []).flatMap(splitByType);
  known.set(schema, branches);
  return branches;
}

/** What a schema says about one place in a value. It guides, and decides nothing: the schema's own check does. */
export class Shape {
  /** Those of its declared fields, which every answer asks for again. */
  readonly #fields = new Map<string, Shape>();
  #keys: readonly string[] | undefined;

  /** `branches` is empty at a place that the schema does not mention. */
  constructor(
    readonly root: JsonSchema,
    readonly branches: readonly JsonSchema[] = branchesOf(root, root),
  ) {}

  /** True also where the schema says nothing. */
  admits(type: JsonType): boolean {
    return this.branches.length === 0 || this.branches.some((branch) => takes(branch, type));
  }

  /** The values of `enum` and `const`. */
  get labels(): unknown[] {
    return this.branches.flatMap(labelsOf);
  }

  /** The names of the declared fields. */
  get keys(): readonly string[] {
    this.#keys ??= [...new Set(this.branches.flatMap((branch) => Object.keys(propertiesOf(branch))))];
    return this.#keys;
  }

  /** The fields that say which branch of a union an object is. */
  get tags(): string[] {
    const objects = this.branches.filter((branch) => takes(branch, 'object'));
    const isFixed = (field: unknown): boolean => isRecord(field) && labelsOf(field).length === 1;
    return objects.length < 2
      ? []
      : this.keys.filter((key) => objects.some((each) => isFixed(propertiesOf(each)[key])));
  }

  /** Whether `key` is a declared field that may be left out. */
  isOptional(key: string): boolean {
    return this.branches.some(
      (branch) => Object.hasOwn(propertiesOf(branch), key) && !requiredOf(branch).includes(key),
    );
  }

  /** Leaves out the branches of a union that an object's tag rules out. */
  narrow(fieldOf: (key: string) => unknown): Shape {
    if (this.branches.length < 2) return this;
    const possible = this.branches.filter(
      (branch) =>
        takes(branch, 'object') &&
        Object.entries(propertiesOf(branch)).every(([key, field]) => {
          const [tags, given] = [isRecord(field) ? labelsOf(field) : [], fieldOf(key)];
          return tags.length !== 1 || typeof given !== 'string' || given === tags[0];
        }),
    );
    return possible.length > 0 ? new Shape(this.root, possible) : this;
  }

  /** The shape of an object's field, or of an array's item. */
  at(key: string | number): Shape {
    const known = typeof key === 'string' && this.#fields.get(key);
    if (known) return known;
    const parts = this.branches.map((branch) => (typeof key === 'string' ? fieldOf(branch, key) : itemOf(branch, key)));
    const branches = parts.flatMap((part) => (part ? branchesOf(part, this.root) : []));
    const shape = new Shape(this.root, [...new Set(branches)]);
    if (typeof key === 'string' && this.keys.includes(key)) this.#fields.set(key, shape);
    return shape;
  }
}

const rootShapes = new WeakMap<JsonSchema, Shape>();

export function shapeAt(schema: JsonSchema, path: Path): Shape {
  const root = rootShapes.get(schema) ?? new Shape(schema);
  rootShapes.set(schema, root);
  return path.reduce((shape, key) => shape.at(key), root);
}

export function typeOf(value: unknown): JsonType {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

export function propertiesOf(schema: JsonSchema): Record<string, unknown> {
  return isRecord(schema.properties) ? schema.properties : {};
}

export function requiredOf(schema: JsonSchema): string[] {
  return listOf(schema.required) as string[];
}

export function labelsOf(schema: JsonSchema): unknown[] {
  return 'const' in schema ? [schema.const] : listOf(schema.enum);
}

/** What a `$ref` points to. Undefined for one that leads out of `root`. */
export function resolveRef(reference: unknown, root: JsonSchema): unknown {
  if (typeof reference !== 'string' || !/^#(?:\/|$)/.test(reference)) return undefined;
  // zod does not percent-encode the names of its definitions, as the standard asks.
  return valueAt(root, pointerSteps(reference)) ?? valueAt(root, pointerSteps(decodeURIComponent(reference)));
}

/** The keys that a JSON Pointer names. */
export function pointerSteps(pointer: string): string[] {
  const [, ...steps] = pointer.split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function expand(schema: unknown, root: JsonSchema, ancestors: unknown[]): JsonSchema[] {
  if (!isRecord(schema) || ancestors.includes(schema)) return [{}];
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const expandPart = (part: unknown): JsonSchema[] => expand(part, root, [...ancestors, schema]);
  const factors = [
    ...[resolveRef($ref, root), ...listOf(allOf)].map(expandPart),
    ...[anyOf, oneOf].filter(Array.isArray).map((choices) => choices.flatMap(expandPart)),
    [own],
  ];
  if (factors.reduce((product, { length }) => product * length, 1) > MAX_BRANCHES) return [{}];
  return factors.reduce((merged, factor) => merged.flatMap((a) => factor.map((b) => intersect(a, b))));
}

/** Types, fields and items are combined. Of any other keyword that both have, the second's stands. */
function intersect(a: JsonSchema, b: JsonSchema): JsonSchema {
  const both = { ...a, ...b };
  if (a.type && b.type) {
    const shared = (x: JsonSchema, y: JsonSchema): string[] =>
      typesOf(x).filter((type) => typesOf(y).some((other) => other === type || other === jsonTypeOf(type)));
    both.type = [...new Set([...shared(a, b), ...shared(b, a)])];
  }
  if (a.required && b.required) both.required = [...new Set([...requiredOf(a), ...requiredOf(b)])];
  if (isRecord(a.items) && isRecord(b.items)) both.items = { allOf: [a.items, b.items] };
  if (a.properties && b.properties) {
    const fields = new Map(Object.entries(propertiesOf(a)));
    for (const [name, field] of Object.entries(propertiesOf(b)))
      fields.set(name, fields.has(name) ? { allOf: [fields.get(name), field] } : field);
    both.properties = Object.fromEntries(fields);
  }
  return both;
}

function splitByType(schema: JsonSchema): JsonSchema[] {
  const types = typesOf(schema);
  if (types.length === 0 && !schema.type) return [schema];
  return types.flatMap((type) => {
    if (!Array.isArray(schema.enum)) return { ...schema, type };
    const labels = schema.enum.filter((label) => typeOf(label) === jsonTypeOf(type));
    return labels.length > 0 ? { ...schema, type, enum: labels } : [];
  });
}

/** The types that a schema names, or else those that its keywords imply. */
function typesOf(schema: JsonSchema): string[] {
  if (schema.type) return [schema.type, schema.nullable === true ? 'null' : []].flat() as string[];
  const labels = labelsOf(schema);
  if (labels.length > 0) return [...new Set(labels.map(typeOf))];
  return schema.properties ? ['object'] : schema.items || schema.prefixItems ? ['array'] : [];
}

function jsonTypeOf(type: unknown): unknown {
  return type === 'integer' ? 'number' : type;
}

function takes(branch: JsonSchema, type: JsonType): boolean {
  return !branch.type || jsonTypeOf(branch.type) === type;
}

function fieldOf({ properties, patternProperties, additionalProperties }: JsonSchema, key: string): unknown {
  const matching = (): unknown =>
    Object.entries(patternProperties ?? {}).find(([pattern]) => new RegExp(pattern, 'u').test(key))?.[1];
  return valueAt(properties, [key]) ?? matching() ?? additionalProperties;
}

function itemOf({ prefixItems, items, additionalItems }: JsonSchema, index: number): unknown {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : (listOf(prefixItems)[index] ?? items);
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
