import { isRecord, type JsonSchema, valueAt } from '../json.js';

export type JsonType = 'null' | 'boolean' | 'number' | 'string' | 'array' | 'object';

export function typeOf(value: unknown): JsonType {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

/**
 * What a JSON Schema says about one place in a value, with references followed and unions laid side by side.
 * It guides the reading and decides nothing: the schema's own check has the last word.
 */
export class Shape {
  private readonly branches: JsonSchema[] = [];

  constructor(
    private readonly root: JsonSchema,
    schemas: readonly unknown[] = [root],
  ) {
    const pending = new Set(schemas);
    for (const schema of pending) {
      if (!isRecord(schema)) continue;
      const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listOf);
      if (typeof schema.$ref === 'string') parts.push(resolve(root, schema.$ref));
      for (const part of parts) pending.add(part);
      if (parts.length === 0 || schema.properties || schema.items) this.branches.push(schema);
    }
  }

  /** True also where the schema says nothing. */
  admits(type: JsonType): boolean {
    return this.branches.length === 0 || this.branches.some((branch) => typesOf(branch)?.includes(type) ?? true);
  }

  /** The values of `enum` and `const`. */
  get labels(): unknown[] {
    return this.branches.flatMap(labelsOf);
  }

  get keys(): string[] {
    return this.branches.flatMap(({ properties }) => (isRecord(properties) ? Object.keys(properties) : []));
  }

  /** Whether `key` is a declared field that may be left out. */
  isOptional(key: string): boolean {
    const declaring = this.branches.filter(({ properties }) => valueAt(properties, [key]) !== undefined);
    return declaring.some(({ required }) => !listOf(required).includes(key));
  }

  /** Leaves out the branches of a union that an object's tag rules out. */
  narrow(fieldOf: (key: string) => unknown): Shape {
    if (this.branches.length < 2) return this;
    const possible = this.branches.filter(({ properties }) =>
      Object.entries(isRecord(properties) ? properties : {}).every(([key, field]) => {
        const [tags, given] = [isRecord(field) ? labelsOf(field) : [], fieldOf(key)];
        return tags.length !== 1 || typeof given !== 'string' || given === tags[0];
      }),
    );
    return possible.length > 0 ? new Shape(this.root, possible) : this;
  }

  at(key: string | number): Shape {
    const children = this.branches.map((branch) => {
      if (typeof key === 'string') return valueAt(branch.properties, [key]) ?? branch.additionalProperties;
      if (Array.isArray(branch.items)) return branch.items[key] ?? branch.additionalItems;
      return listOf(branch.prefixItems)[key] ?? branch.items;
    });
    return new Shape(this.root, children);
  }
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function labelsOf(schema: JsonSchema): unknown[] {
  return 'const' in schema ? [schema.const] : listOf(schema.enum);
}

function typesOf(schema: JsonSchema): unknown[] | undefined {
  if (!schema.type) {
    const labels = labelsOf(schema);
    return labels.length > 0 ? labels.map(typeOf) : schema.properties ? ['object'] : undefined;
  }
  const types = [schema.type, schema.nullable === true ? 'null' : []].flat();
  return types.map((type) => (type === 'integer' ? 'number' : type));
}

function resolve(root: JsonSchema, reference: string): unknown {
  return /^#(?:\/|$)/.test(reference) ? valueAt(root, pointerSteps(reference)) : undefined;
}

/** The keys that a JSON Pointer names. */
export function pointerSteps(pointer: string): string[] {
  const [, ...steps] = pointer.split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}
