import { isRecord, type Json, type JsonSchema, type Path } from '../../core/json.js';
import { requiredOf, Shape } from '../../core/json-schema.js';

export type Flaw = 'wrong_label' | 'missing_field' | 'wrong_type';

interface Place {
  path: Path;
  schema: JsonSchema;
  required: boolean;
}

/**
 * `value` with one flaw, or with a wrong type where the schema has no label or required field to spoil. The flaw
 * differs from one attempt to the next where it can, as an item that repeats a wrong answer is stopped early.
 */
export function spoil(value: Json, schema: JsonSchema, flaw: Flaw, attempt: number): Json {
  const places = [...placesIn(value, new Shape(schema), [], false)];
  const label = places.find((place) => place.schema.enum) ?? places.find((place) => 'const' in place.schema);
  if (flaw === 'wrong_label' && label) return replace(value, label.path, `no_such_label_${attempt}`);

  const required = places.filter((place) => place.required);
  const missing = required[(attempt - 1) % required.length];
  if (flaw === 'missing_field' && missing) return replace(value, missing.path, undefined);

  const typed = places.find(({ schema }) => schema.type && schema.type !== 'object' && schema.type !== 'array');
  // Neither of these can be converted to the right type, so that the reader cannot repair it.
  return typed ? replace(value, typed.path, { wrong_type: attempt }) : attempt;
}

function* placesIn(value: Json, shape: Shape, path: Path, required: boolean): Generator<Place> {
  const schema = shape.branches.find(({ type }) => type !== 'null') ?? {};
  yield { path, schema, required };
  if (Array.isArray(value)) {
    for (const [at, item] of value.entries()) yield* placesIn(item, shape.at(at), [...path, at], false);
  } else if (isRecord(value)) {
    for (const [name, field] of Object.entries(value))
      yield* placesIn(field, shape.at(name), [...path, name], requiredOf(schema).includes(name));
  }
}

/** An undefined field is left out when the value is printed. */
function replace(value: Json, [key, ...rest]: Path, replacement: Json | undefined): Json {
  if (key === undefined) return replacement as Json;
  const changed = replace((value as Record<string | number, Json>)[key] as Json, rest, replacement);
  return Array.isArray(value) ? value.with(key as number, changed) : { ...(value as object), [key]: changed };
}
