import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { useCell } from '../state/cell.js';
import { useKeys } from '../state/keys.js';
import { notice } from '../state/notice.js';
import { visit } from '../state/route.js';
import { undoLast } from '../state/undo.js';

const SHOWN_MS = 8000;

export function Toast(): JSX.Element {
  const shown = useCell(notice);
  useKeys(['u'], undoLast, { decides: true });
  // A complaint is about the screen that it was made on.
  useEffect(() => visit.watch(() => notice.value?.tone === 'bad' && notice.set(null)), []);
  useEffect(() => {
    const timer = setTimeout(() => notice.set(null), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);

  return (
    <div role="status">
      {shown && (
        <div class={`toast ${shown.tone}`}>
          <span>{shown.text}</span>
          {shown.undo && (
            <button type="button" onClick={shown.undo}>
              Undo <kbd aria-hidden>U</kbd>
            </button>
          )}
        </div>
      )}
    </div>
  );
}
