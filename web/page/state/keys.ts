import { useLayoutEffect, useRef } from 'preact/hooks';
import { tell } from './notice.js';
import { isSecondPress } from './presses.js';
import { visit } from './route.js';

// Single letters are commands, and typing must never run one. So a letter is text, wherever the focus is:
// - from when the reviewer enters a field until they leave it on purpose, as the focus can be lost without that;
// - just after a letter that nothing took, as it is then part of a word.

export const MODIFIER = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

const FIELD = 'input, textarea, select';
const BETWEEN_LETTERS_MS = 750;

export interface KeyOptions {
  /** Whether holding the key down presses it again and again. */
  repeats?: boolean;
  /** It makes or takes back a decision, so a double press counts once. */
  decides?: boolean;
}

interface Binding extends KeyOptions {
  keys: readonly string[];
  onPress(key: string): unknown;
}

const bindings = new Set<{ current: Binding }>();
let editing = false;
let strayLetterAt = -Infinity;

/** Binds keys, such as `a`, `?` or `mod+enter`, while the calling component is shown and no dialog covers it. */
export function useKeys(keys: readonly string[], onPress: Binding['onPress'], options?: KeyOptions): void {
  const binding = useRef<Binding>({ keys, onPress });
  binding.current = { keys, onPress, ...options };
  useLayoutEffect(() => {
    bindings.add(binding);
    return () => void bindings.delete(binding);
  }, []);
}

/** Makes letters commands again, because the reviewer has finished with a field. */
export function stopEditing(): void {
  editing = false;
}

export function listenForKeys(): void {
  addEventListener('keydown', onKeyDown);
  addEventListener('focusin', ({ target }) => {
    if (target instanceof Element && target.matches(`${FIELD}, fieldset *`)) editing = true;
  });
  addEventListener('pointerdown', ({ target }) => {
    editing = target instanceof Element && target.matches(`${FIELD}, fieldset *`);
    strayLetterAt = -Infinity;
  });
  visit.watch(stopEditing);
}

function onKeyDown(event: KeyboardEvent): void {
  // The browser's autofill sends events that have no key.
  if (!event.key || event.defaultPrevented || event.altKey || event.isComposing) return;
  if (document.querySelector('dialog[open]')) return;
  const key = event.key.toLowerCase();

  if (event.ctrlKey || event.metaKey) run(`mod+${key}`, event);
  else if (key === 'escape') leaveField();
  else if (/^f\d+$/.test(key)) run(event.shiftKey ? `shift+${key}` : key, event);
  else if (!(event.target instanceof Element && event.target.matches(FIELD))) onPlainKey(key, event);
}

function onPlainKey(key: string, event: KeyboardEvent): void {
  const isLetter = key.length === 1 && key !== ' ';
  const inWord = event.timeStamp - strayLetterAt < BETWEEN_LETTERS_MS;
  if (isLetter ? editing || inWord : inWord && [' ', 'enter'].includes(key)) {
    // Space and Enter would press whichever button has the focus.
    event.preventDefault();
    if (!event.repeat) tell('That typing went nowhere. Tab or click into a field, or press Esc to use the keys.');
  } else if (run(key, event) || !isLetter) return;
  strayLetterAt = event.timeStamp;
}

function leaveField(): void {
  (document.activeElement as HTMLElement | null)?.blur();
  stopEditing();
  strayLetterAt = -Infinity;
}

/** Returns whether the key is bound. */
function run(key: string, event: KeyboardEvent): boolean {
  const binding = [...bindings].findLast(({ current }) => current.keys.includes(key))?.current;
  if (!binding) return false;
  event.preventDefault();
  const second = isSecondPress({ name: key });
  if (!(event.repeat && !binding.repeats) && !(second && binding.decides)) binding.onPress(key);
  return true;
}
