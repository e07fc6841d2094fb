import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Json } from '../../../src/core/json.js';
import { type ControlProps, textOf } from './control.js';

/** A choice among many. Typing any words of an option, in any order, narrows the list. */
export function Picker({ value, onChange, attributes, options }: ControlProps & { options: Json[] }): JSX.Element {
  const [open, setOpen] = useState(false);
  const [query, setQuery] = useState('');
  const [cursor, setCursor] = useState(-1);
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void list.current?.children[cursor]?.scrollIntoView({ block: 'nearest' }), [cursor]);

  const words = query.toLowerCase().split(/\s+/);
  const matches = options
    .filter((option) => words.every((word) => textOf(option).toLowerCase().includes(word)))
    .sort((a, b) => Number(textOf(b) === query) - Number(textOf(a) === query));
  const listId = `${attributes.id}-options`;

  function choose(option: Json | undefined): void {
    if (option !== undefined) onChange(option);
    setOpen(false);
    setQuery('');
    setCursor(-1);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      setOpen(true);
      setCursor(Math.max(0, Math.min(matches.length - 1, cursor + step)));
    } else if (event.key === 'Tab' || event.key === 'Enter') {
      // While a choice is still being made, Ctrl+Enter makes it and approves nothing.
      if (event.key === 'Enter' && open && cursor >= 0) event.preventDefault();
      choose(matches[cursor]);
    }
  }

  return (
    <div class="picker">
      <input
        {...attributes}
        role="combobox"
        autocomplete="off"
        aria-expanded={open}
        aria-controls={listId}
        aria-activedescendant={cursor >= 0 ? `${listId}-${cursor}` : undefined}
        value={textOf(value)}
        onClick={() => setOpen(true)}
        onBlur={() => choose(undefined)}
        onKeyDown={onKeyDown}
        onInput={({ currentTarget: { value: text } }) => {
          onChange(options.find((option) => textOf(option) === text) ?? (text || undefined));
          setQuery(text);
          setCursor(text ? 0 : -1);
          setOpen(true);
        }}
      />
      <div ref={list} id={listId} role="listbox" tabIndex={-1} hidden={!open || matches.length === 0}>
        {matches.map((option, at) => (
          <div
            key={at}
            id={`${listId}-${at}`}
            role="option"
            tabIndex={-1}
            aria-selected={at === cursor}
            onMouseDown={(event) => {
              event.preventDefault();
              choose(option);
            }}
          >
            {textOf(option)}
          </div>
        ))}
      </div>
    </div>
  );
}
