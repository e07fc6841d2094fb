import { isRecord, type Json, type JsonObject, type JsonSchema } from '../../core/json.js';
import { branchesOf, propertiesOf, type Shape } from '../../core/json-schema.js';

/** Rules about the whole of an object or a list, which one part cannot be held to. */
const ABOUT_THE_WHOLE = [
  'minItems',
  'contains',
  'minContains',
  'minProperties',
  'dependentRequired',
  'dependencies',
  'if',
  'then',
  'else',
  'not',
  'default',
];

/** What one part must answer. Any field may be null or missing, and any list empty; a list's entries stay as strict. */
export function partSchema(root: JsonSchema): JsonSchema {
  const loosen = (schema: unknown, ancestors: unknown[]): JsonSchema[] =>
    branchesOf(schema, root).map((branch) => {
      if (ancestors.includes(schema)) return schema as JsonSchema;
      const { $schema, $defs, definitions, required, ...rest } = branch;
      const kept = Object.fromEntries(Object.entries(rest).filter(([keyword]) => !ABOUT_THE_WHOLE.includes(keyword)));
      const field = (each: unknown): JsonSchema => orNull(loosen(each, [...ancestors, schema]));
      const fields = Object.entries(propertiesOf(branch)).map(([name, each]) => [name, field(each)]);
      return { ...kept, ...(fields.length > 0 && { properties: Object.fromEntries(fields) }) };
    });

  const branches = loosen(root, []);
  const isContainer = branches.every(({ type }) => type === 'object' || type === 'array');
  const { $schema, $defs, definitions } = root;
  const shared = Object.entries({ $schema, $defs, definitions }).filter(([, value]) => value);
  return { ...Object.fromEntries(shared), ...(isContainer ? anyOf(branches) : orNull(branches)) };
}

function orNull(branches: JsonSchema[]): JsonSchema {
  return anyOf([...branches.filter(({ type }) => type !== 'null'), { type: 'null' }]);
}

function anyOf(branches: JsonSchema[]): JsonSchema {
  return branches.length === 1 ? (branches[0] as JsonSchema) : { anyOf: branches };
}

/** A part's answer with every field present: an empty list or null where it says nothing. */
export function withEveryField(value: Json | undefined, shape: Shape): Json {
  if (!isRecord(value)) return value ?? (takes(shape, 'array') ? [] : null);
  const keys = new Set([...shape.narrow((key) => value[key]).keys, ...Object.keys(value)]);
  return Object.fromEntries([...keys].map((key) => [key, withEveryField((value as JsonObject)[key], shape.at(key))]));
}

/** A merged answer in which what no part stated is null, missing or empty, whichever the schema has room for. */
export function withoutBlanks(value: Json, shape: Shape): Json {
  if (!isRecord(value)) return value;
  const narrowed = shape.narrow((key) => value[key]);
  const fields = Object.entries(value as JsonObject).flatMap(([key, field]) => {
    const place = narrowed.at(key);
    if (!isBlank(field)) return [[key, withoutBlanks(field, place)]];
    if (Array.isArray(field)) return [[key, field]];
    if (place.admits('null')) return [[key, null]];
    return narrowed.isOptional(key) || !takes(place, 'object')
      ? []
      : [[key, withoutBlanks(withEveryField({}, place), place)]];
  });
  return Object.fromEntries(fields);
}

function isBlank(value: Json): boolean {
  return (
    value === null ||
    (Array.isArray(value) ? value.length === 0 : isRecord(value) && Object.values(value as JsonObject).every(isBlank))
  );
}

function takes({ branches }: Shape, type: string): boolean {
  return branches.some((branch) => branch.type === type);
}
