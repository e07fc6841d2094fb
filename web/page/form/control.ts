import { useState } from 'preact/hooks';
import type { Json } from '../../../src/core/json.js';

/** What every control takes. `undefined` is no value. */
export interface ControlProps {
  value: Json | undefined;
  onChange(value: Json | undefined): void;
  /** For the element that takes the focus. */
  attributes: {
    id: string;
    'aria-label': string;
    'aria-invalid': boolean;
    'aria-describedby'?: string;
    'data-doubted'?: true;
    placeholder?: string;
    onFocus(): void;
  };
}

export function textOf(value: Json | undefined): string {
  return value === undefined || value === null ? '' : typeof value === 'string' ? value : JSON.stringify(value);
}

/**
 * The text of a control whose value is parsed from it. It is what the reviewer typed, such as `12.50` or `12.`, for as
 * long as that still means `value`, and otherwise `value` written out.
 */
export function useTypedText(
  value: Json | undefined,
  parse: (text: string) => Json | undefined,
  write: (value: Json | undefined) => string = textOf,
): [string, (text: string) => void] {
  const [typed, setTyped] = useState<string>();
  const stands = typed !== undefined && JSON.stringify(parse(typed) ?? null) === JSON.stringify(value ?? null);
  return [stands ? typed : write(value), setTyped];
}
