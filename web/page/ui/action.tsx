import type { ComponentChildren, JSX } from 'preact';
import { useKeys } from '../state/keys.js';
import { warn } from '../state/notice.js';

interface ActionProps {
  /** The keys that press it. The first is shown on it. */
  keys?: readonly string[];
  look?: 'primary' | 'quiet';
  /** For a button whose face is not words. */
  label?: string;
  disabled?: boolean;
  /** If it rejects, the reviewer is told why. */
  onPress(): unknown;
  children: ComponentChildren;
}

/** A button and its keys. */
export function Action({ keys = [], look, label, disabled, onPress, children }: ActionProps): JSX.Element {
  const press = (): void => void Promise.resolve(onPress()).catch(warn);
  useKeys(disabled ? [] : keys, press);
  return (
    <button
      type="button"
      class={look}
      title={label}
      aria-label={label}
      aria-keyshortcuts={keys[0]}
      disabled={disabled}
      onClick={press}
    >
      {children}
      {keys[0] && <kbd aria-hidden>{keys[0].toUpperCase()}</kbd>}
    </button>
  );
}
