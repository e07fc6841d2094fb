import { useLayoutEffect, useRef } from 'preact/hooks';

export const MODIFIER = /Mac|iP/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof Element && target.matches('input, textarea, select');
}

/** Such as `a`, `?` or `mod+enter`. Undefined for a key that belongs to the browser or to the field in focus. */
function nameOf(event: KeyboardEvent): string | undefined {
  const key = event.key.toLowerCase();
  if (event.altKey || event.isComposing) return undefined;
  if (event.ctrlKey || event.metaKey) return `mod+${key}`;
  return isTyping(event) && key !== 'escape' ? undefined : key;
}

/** Binds keys while the calling component is shown and no dialog covers it. */
export function useKeys(keys: readonly string[], onPress: () => unknown): void {
  const latest = useRef({ keys, onPress });
  latest.current = { keys, onPress };

  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      if (event.defaultPrevented || document.querySelector('dialog[open]')) return;
      if (!latest.current.keys.includes(nameOf(event) ?? '')) return;
      event.preventDefault();
      // A key held down must not decide item after item unseen.
      if (!event.repeat) latest.current.onPress();
    };
    document.addEventListener('keydown', listener);
    return () => document.removeEventListener('keydown', listener);
  }, []);
}
