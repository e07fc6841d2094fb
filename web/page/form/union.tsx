import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatPath, isRecord, type Json, type JsonSchema, type Path } from '../../../src/core/json.js';
import { textOf } from './control.js';
import { parseNumber } from './numbers.js';
import { blankOf, type Shape, shapeOf } from './shape.js';

interface HeldShape {
  shape: Shape;
  /** The type that the value would be stored as. Letters typed in a union's number box make it text. */
  storedType: number;
  /** Keeps the present control for an edit's value. */
  hold(value: Json | undefined): void;
  /** Switches to another of a union's types, and gives what is left of the value. */
  switchTo(type: number): Json | undefined;
}

/** A field's shape. It follows the value, but not through the reviewer's own edits: a swapped control loses the focus. */
export function useHeldShape(schema: unknown, value: Json | undefined, root: JsonSchema | null): HeldShape {
  const [held, setHeld] = useState<{ shape: Shape; value: Json | undefined }>();
  const fitting = shapeOf(schema, value, root);
  const own = held && held.value === value ? held.shape : undefined;
  // An object's fields depend on its tag, so only its type is held.
  const shape = own?.kind === 'object' ? shapeOf(schema, value, root, own.type) : (own ?? fitting);
  const parsed = (shape.kind === 'number' || shape.kind === 'json') && textOf(value) !== '';
  return {
    shape,
    storedType: parsed ? fitting.type : shape.type,
    hold: (next) => setHeld({ shape, value: next }),
    switchTo(type) {
      const next = shapeOf(schema, undefined, root, type);
      const converted = convert(value, next);
      setHeld({ shape: next, value: converted });
      return converted;
    },
  };
}

/** As much of a value as another type can hold. */
function convert(value: Json | undefined, shape: Shape): Json {
  const text = typeof value === 'object' ? '' : textOf(value);
  if (shape.kind === 'text' || shape.kind === 'date') return text;
  if (shape.kind === 'object' && isRecord(value))
    return Object.fromEntries(Object.entries(value).filter(([key]) => Object.hasOwn(shape.properties, key))) as Json;
  const number = shape.kind === 'number' ? parseNumber(text) : undefined;
  return typeof number === 'number' ? number : blankOf(shape);
}

interface TypeChoiceProps {
  path: Path;
  types: string[];
  type: number;
  onChange(type: number): void;
}

export function TypeChoice({ path, types, type, onChange }: TypeChoiceProps): JSX.Element | null {
  if (types.length < 2) return null;
  return (
    <select
      class="type"
      aria-label={`Type of ${formatPath(path) || 'the answer'}`}
      value={type}
      onChange={(event) => onChange(Number(event.currentTarget.value))}
    >
      {types.map((name, at) => (
        <option key={name} value={at}>
          {name}
        </option>
      ))}
    </select>
  );
}
