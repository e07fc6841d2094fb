import type { Adaptation } from '../../core/conversation.js';
import { isRecord, type JsonSchema } from '../../core/json.js';
import { branchesOf, propertiesOf, requiredOf, resolveRef } from '../../core/json-schema.js';

/** The part of JSON Schema that a provider's structured output takes. */
export interface SchemaRules {
  /** The constraints that it enforces. The others are told to the model in the field's description. */
  constraints: readonly string[];
  formats: readonly string[];
  objectRoot?: boolean;
  /** Every field must be required, so an optional one is sent as nullable. */
  allRequired?: boolean;
  recursion?: boolean;
  /** Enums may hold only strings. */
  stringEnums?: boolean;
  /** Whether it refuses an enum with these labels, which then go in the description. */
  refusesEnum?(labels: string[]): boolean;
  limits: Partial<Tally>;
}

type Tally = Record<'nodes' | 'depth' | 'optionals' | 'unions' | 'enumValues' | 'characters', number>;

export interface NativeSchema {
  schema: JsonSchema;
  adapted?: Adaptation;
}

const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minItems', 'maxItems'];
const CONSTRAINTS = [...BOUNDS, 'minLength', 'maxLength', 'pattern', 'format', 'uniqueItems', 'enum', 'default'];
const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];

/** Leaving one of these out could forbid a valid answer, or hide a part of its shape from the model. */
const INEXPRESSIBLE = [
  'prefixItems',
  'patternProperties',
  'if',
  'not',
  'contains',
  'dependencies',
  'dependentRequired',
  'dependentSchemas',
  '$dynamicRef',
];

const WRAPPER_KEY = 'value';

export const OPENAI_SCHEMAS: SchemaRules = {
  constraints: [...BOUNDS, 'pattern'],
  formats: FORMATS,
  objectRoot: true,
  allRequired: true,
  recursion: true,
  refusesEnum: (labels) =>
    labels.some((label) => /["\r\n]/.test(label)) || (labels.length > 250 && labels.join('').length > 15_000),
  limits: { nodes: 5000, depth: 10, enumValues: 1000, characters: 120_000 },
};

export const ANTHROPIC_SCHEMAS: SchemaRules = {
  constraints: [],
  formats: [...FORMATS, 'uri'],
  objectRoot: true,
  // The API takes 24 optional fields, but above 10 its provider package gives up on native output.
  limits: { nodes: 5000, depth: 100, optionals: 10, unions: 16 },
};

export const GOOGLE_SCHEMAS: SchemaRules = {
  constraints: [],
  formats: ['date-time'],
  stringEnums: true,
  limits: { nodes: 2000, depth: 20 },
};

class Inexpressible extends Error {}

const reductions = new WeakMap<JsonSchema, Map<SchemaRules, NativeSchema | undefined>>();

/** `schema` as a provider takes it, or undefined where that would lose part of the answer. */
export function nativeSchemaOf(schema: JsonSchema, rules: SchemaRules): NativeSchema | undefined {
  const known = reductions.get(schema) ?? new Map();
  if (!known.has(rules)) reductions.set(schema, known.set(rules, new Reduction(schema, rules).run()));
  return known.get(rules);
}

/** A tool's arguments are always an object, so any other answer is asked for inside one. */
export function asArguments(schema: JsonSchema): NativeSchema {
  if (schema.type === 'object') return { schema };
  const moved = JSON.stringify(schema, (key, part: unknown) =>
    key === '$ref' && typeof part === 'string'
      ? part.replace(/^#(?!\/(\$defs|definitions)\/)(?=\/|$)/, `#/properties/${WRAPPER_KEY}`)
      : part,
  );
  const { $schema, $id, $defs, definitions, ...inner } = JSON.parse(moved);
  return {
    schema: { ...wrap(inner), ...($defs && { $defs }), ...(definitions && { definitions }) },
    adapted: { wrappedIn: WRAPPER_KEY },
  };
}

function wrap(schema: JsonSchema): JsonSchema {
  return {
    type: 'object',
    properties: { [WRAPPER_KEY]: schema },
    required: [WRAPPER_KEY],
    additionalProperties: false,
  };
}

/** One pass over a schema. It inlines references, but for recursive ones, and counts what providers cap. */
class Reduction {
  private readonly tally: Tally = { nodes: 0, depth: 0, optionals: 0, unions: 0, enumValues: 0, characters: 0 };
  private readonly definitions: Record<string, JsonSchema> = {};
  private readonly names = new Map<JsonSchema, string>();

  constructor(
    private readonly root: JsonSchema,
    private readonly rules: SchemaRules,
  ) {}

  run(): NativeSchema | undefined {
    try {
      const reduced = this.reduce(this.root, 1, []);
      const wrapped = this.rules.objectRoot && reduced.type !== 'object';
      if (wrapped) this.count('depth', 1);
      const schema = {
        ...(wrapped ? wrap(reduced) : reduced),
        ...(this.names.size > 0 && { $defs: this.definitions }),
      };
      this.count('characters', JSON.stringify(schema).length);
      const adapted = {
        ...(wrapped && { wrappedIn: WRAPPER_KEY }),
        ...(this.rules.allRequired && this.tally.optionals > 0 && { nullForAbsent: true }),
      };
      return { schema, ...(Object.keys(adapted).length > 0 && { adapted }) };
    } catch (error) {
      if (error instanceof Inexpressible) return undefined;
      throw error;
    }
  }

  private count(what: keyof Tally, amount: number): void {
    this.tally[what] += amount;
    if (this.tally[what] > (this.rules.limits[what] ?? Number.POSITIVE_INFINITY)) throw new Inexpressible();
  }

  private reduce(node: unknown, depth: number, ancestors: JsonSchema[]): JsonSchema {
    if (!isRecord(node)) throw new Inexpressible();
    const target = resolveRef(node.$ref, this.root) ?? node;
    if (!isRecord(target)) throw new Inexpressible();
    if (ancestors.includes(target)) return this.define(target);
    this.count('depth', Math.max(0, depth - this.tally.depth));

    const reduceBranch = (branch: JsonSchema): JsonSchema => this.branch(branch, depth, [...ancestors, target]);
    const [only = {}, ...others] = branchesOf(node, this.root);
    if (others.length === 0) return reduceBranch(only);
    this.count('unions', 1);
    // A union's description is said once, and not in each branch.
    const { description, title: _title, ...union } = node;
    return { anyOf: branchesOf(union, this.root).map(reduceBranch), ...(description ? { description } : {}) };
  }

  private branch(node: JsonSchema, depth: number, ancestors: JsonSchema[]): JsonSchema {
    const { type } = node;
    if (typeof type !== 'string' || INEXPRESSIBLE.some((keyword) => keyword in node)) throw new Inexpressible();
    this.count('nodes', 1);
    const reduced = { type, ...this.constraints(node, type) };
    if (type === 'array') return { ...reduced, items: this.reduce(node.items, depth + 1, ancestors) };
    return type === 'object' ? { ...reduced, ...this.fields(node, depth, ancestors) } : reduced;
  }

  private define(target: JsonSchema): JsonSchema {
    if (!this.rules.recursion) throw new Inexpressible();
    let name = this.names.get(target);
    if (!name) {
      name = `node${this.names.size + 1}`;
      this.names.set(target, name);
      this.definitions[name] = this.reduce(target, 1, []);
    }
    return { $ref: `#/$defs/${name}` };
  }

  private fields(node: JsonSchema, depth: number, ancestors: JsonSchema[]): JsonSchema {
    const fields = Object.entries(propertiesOf(node));
    const names = fields.map(([name]) => name);
    const required = requiredOf(node);
    // Providers close every object, so a map could only ever come back empty.
    if (fields.length === 0 || node.additionalProperties || required.some((name) => !names.includes(name)))
      throw new Inexpressible();
    const properties = fields.map(([name, field]) => {
      const reduced = this.reduce(field, depth + 1, ancestors);
      if (required.includes(name)) return [name, reduced];
      this.count('optionals', 1);
      return [name, this.rules.allRequired ? nullable(reduced) : reduced];
    });
    return {
      properties: Object.fromEntries(properties),
      required: this.rules.allRequired ? names : required,
      additionalProperties: false,
    };
  }

  private constraints(node: JsonSchema, type: string): JsonSchema {
    const given: JsonSchema = 'const' in node ? { ...node, enum: [node.const] } : node;
    const kept: JsonSchema = {};
    const told: string[] = [];
    for (const keyword of type === 'null' ? [] : CONSTRAINTS) {
      const value = given[keyword];
      // zod bounds every integer by the safe range, which tells a model nothing.
      if (value === undefined || value === Number.MAX_SAFE_INTEGER || value === Number.MIN_SAFE_INTEGER) continue;
      if (keyword === 'pattern' && this.enforces('format', given.format, type)) continue;
      if (this.enforces(keyword, value, type)) kept[keyword] = value;
      else told.push(`${keyword}: ${JSON.stringify(value)}`);
    }
    if (Array.isArray(kept.enum)) this.count('enumValues', kept.enum.length);
    const description = [node.description ?? node.title, told.length > 0 && `(${told.join(', ')})`].filter(Boolean);
    return description.length > 0 ? { ...kept, description: description.join(' ') } : kept;
  }

  private enforces(keyword: string, value: unknown, type: string): boolean {
    if (keyword === 'enum' && this.rules.refusesEnum?.((value as unknown[]).map(String))) return false;
    if (keyword === 'enum') return type === 'string' || !(this.rules.stringEnums || /object|array/.test(type));
    if (keyword === 'format') return this.rules.formats.includes(value as string);
    // Constrained decoders have no lookaround, back-reference, word boundary or Unicode class.
    if (keyword === 'pattern' && /\(\?<?[=!]|\\[1-9bBkpP]/.test(String(value))) return false;
    return this.rules.constraints.includes(keyword);
  }
}

function nullable(schema: JsonSchema): JsonSchema {
  if (!Array.isArray(schema.anyOf)) return schema.type === 'null' ? schema : { anyOf: [schema, { type: 'null' }] };
  if (schema.anyOf.some((branch) => branch.type === 'null')) return schema;
  return { ...schema, anyOf: [...schema.anyOf, { type: 'null' }] };
}
