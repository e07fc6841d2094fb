import { useLayoutEffect, useRef } from 'preact/hooks';

export const MODIFIER = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof Element && target.matches('input, textarea, select');
}

/** Such as `a`, `?` or `mod+enter`. Undefined for a key that belongs to the browser or to the field in focus. */
function nameOf(event: KeyboardEvent): string | undefined {
  // The browser's autofill sends events that have no key.
  if (!event.key || event.altKey || event.isComposing) return undefined;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return `mod+${key}`;
  return isTyping(event) && key !== 'escape' ? undefined : key;
}

/** Binds keys while the calling component is shown and no dialog covers it. */
export function useKeys(keys: readonly string[], onPress: (key: string) => unknown, { repeats = false } = {}): void {
  const latest = useRef({ keys, onPress });
  latest.current = { keys, onPress };

  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.defaultPrevented || document.querySelector('dialog[open]')) return;
      const key = nameOf(event);
      if (!key || !latest.current.keys.includes(key)) return;
      event.preventDefault();
      // A key held down must not decide item after item unseen.
      if (repeats || !event.repeat) latest.current.onPress(key);
    };
    document.addEventListener('keydown', listener);
    return () => document.removeEventListener('keydown', listener);
  }, []);
}
