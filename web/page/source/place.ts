import { useMemo, useState } from 'preact/hooks';
import type { Row, Span } from '../../../src/core/item.js';
import { formatPath, type Json, type Path, valueAt } from '../../../src/core/json.js';
import { matchesOf } from './highlights.js';

/** Where in the source the reviewer is: at one of the matches of one field. */
export interface Place {
  matches: Span[];
  current: Span | undefined;
  /** Where the view was last sent. It is a new object at each move, and typing never moves it. */
  shown: { field: string; span: Span | undefined };
  step(by: 1 | -1): void;
}

export function usePlace(input: Row, value: Json, spans: readonly Span[], path: Path | undefined): Place {
  const field = path ? formatPath(path) : '';
  const found = path && spans.find((span) => formatPath(span.path) === field);
  const matches = useMemo(() => (path ? matchesOf(input, path, valueAt(value, path), found) : []), [field, spans]);
  const entered = useMemo(() => ({ field, span: found }), [field]);
  const [stepped, setStepped] = useState<Place['shown'] & { after: Place['shown'] }>();
  const shown = stepped?.after === entered ? stepped : entered;

  const { span: anchor } = shown;
  const distance = ({ column, start }: Span): number =>
    column === anchor?.column ? Math.abs(start - anchor.start) : Number.MAX_SAFE_INTEGER;
  const [current] = matches.toSorted((a, b) => distance(a) - distance(b));
  return {
    matches,
    current,
    shown,
    step(by) {
      if (current)
        setStepped({ field, span: matches.at((matches.indexOf(current) + by) % matches.length), after: entered });
    },
  };
}
