import type { JSX } from 'preact';
import { parseExactJson } from '../../../src/core/exact-json.js';
import type { Json } from '../../../src/core/json.js';
import { type ControlProps, textOf, useTypedText } from './control.js';
import { parseNumber } from './numbers.js';

/** A textarea, because an input would drop the line breaks of a value. It grows with its text. */
export function TextInput({ value, onChange, attributes }: ControlProps): JSX.Element {
  const text = textOf(value);
  return (
    <textarea
      {...attributes}
      dir="auto"
      rows={Math.min(8, text.split('\n').length)}
      spellcheck={false}
      value={text}
      onInput={(event) => onChange(event.currentTarget.value || undefined)}
      onKeyDown={(event) => {
        if (event.key === 'Enter' && !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing))
          event.preventDefault();
      }}
    />
  );
}

/** `orText` is for a union that takes text too. */
export function NumberInput({ value, onChange, attributes, orText }: ControlProps & { orText: boolean }): JSX.Element {
  const parse = (text: string): Json | undefined => parseNumber(text, { plainOnly: orText });
  const [text, setText] = useTypedText(value, parse);
  return (
    <input
      {...attributes}
      class="number"
      inputMode={orText ? 'text' : 'decimal'}
      autocomplete="off"
      value={text}
      onInput={({ currentTarget }) => {
        setText(currentTarget.value);
        onChange(parse(currentTarget.value));
      }}
    />
  );
}

/** Text with the date spelled out beside it. The browser's own control hides a wrong date, and reorders a right one. */
export function DateInput({ value, onChange, attributes }: ControlProps): JSX.Element {
  const text = textOf(value);
  const date = new Date(text);
  const real = !Number.isNaN(date.getTime()) && date.toISOString().slice(0, 10) === text;
  const onInput = ({ currentTarget }: JSX.TargetedEvent<HTMLInputElement>): void =>
    onChange(currentTarget.value || undefined);
  return (
    <div class="date">
      <input
        {...attributes}
        placeholder={attributes.placeholder ?? 'YYYY-MM-DD'}
        autocomplete="off"
        value={text}
        onInput={onInput}
      />
      <input type="date" tabIndex={-1} aria-label="Calendar" value={real ? text : ''} onInput={onInput} />
      {real && <span class="muted">{date.toLocaleDateString('en-GB', { dateStyle: 'long', timeZone: 'UTC' })}</span>}
    </div>
  );
}

export function Select({ value, onChange, attributes, options }: ControlProps & { options: Json[] }): JSX.Element {
  const chosen = options.findIndex((option) => JSON.stringify(option) === JSON.stringify(value));
  const stray = chosen < 0 && textOf(value) !== '';
  return (
    <select
      {...attributes}
      value={stray ? 'stray' : chosen}
      onChange={(event) => onChange(options[Number(event.currentTarget.value)])}
    >
      <option value={-1}>{attributes.placeholder ?? 'Choose…'}</option>
      {stray && (
        <option value="stray" disabled>
          {textOf(value)}
        </option>
      )}
      {options.map((option, at) => (
        <option key={at} value={at}>
          {textOf(option)}
        </option>
      ))}
    </select>
  );
}

/** Text that is not JSON, or that JSON would not keep, stands as a string. So the screen shows what is checked. */
function parseLoosely(text: string): Json | undefined {
  try {
    return parseExactJson(text);
  } catch {
    return text || undefined;
  }
}

export function JsonInput({ value, onChange, attributes }: ControlProps): JSX.Element {
  const [text, setText] = useTypedText(value, parseLoosely, (each) => JSON.stringify(each, null, 2) ?? '');
  return (
    <>
      <textarea
        {...attributes}
        class="code"
        rows={Math.min(12, text.split('\n').length)}
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          onChange(parseLoosely(currentTarget.value));
        }}
      />
      {value === text && <p class="description">Taken as text, not as JSON.</p>}
    </>
  );
}
