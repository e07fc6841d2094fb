import type { Row, Span } from '../../../src/core/item.js';
import { type Json, leaves, valueAt } from '../../../src/core/json.js';

export interface Segment {
  start: number;
  text: string;
  /** The values that this stretch of text is part of. */
  spans: Span[];
}

/**
 * Where the fields of `value` stand in the input. The server found those of `original`, by a search that knows dates
 * and amounts; a field that the reviewer has changed is looked for as it is typed.
 */
export function spansOf(input: Row, found: readonly Span[], original: Json, value: Json): Span[] {
  const standing = found.filter(({ path }) => valueAt(original, path) === valueAt(value, path));
  const typed = [...leaves(value)].flatMap(([path, leaf]) => {
    const pattern = leaf === valueAt(original, path) ? undefined : patternFor(leaf);
    for (const [column, cell] of Object.entries(input)) {
      const match = typeof cell === 'string' && pattern?.exec(cell);
      if (match) return { path, column, start: match.index, end: match.index + match[0].length };
    }
    return [];
  });
  return [...standing, ...typed];
}

function patternFor(leaf: Json): RegExp | undefined {
  if (typeof leaf !== 'number' && typeof leaf !== 'string') return undefined;
  const words = String(leaf).trim();
  if (words === '' || words.length > 1000) return undefined;
  const literal = words.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s+');
  if (typeof leaf === 'string') return new RegExp(literal, 'i');
  const zeros = Number.isInteger(leaf) ? '(\\.0+)?' : '0*';
  return new RegExp(`(?<!\\d[.,]?)${literal}${zeros}(?![.,]?\\d)`);
}

/** Cuts text at the ends of every span. Spans may overlap. */
export function segmentsOf(text: string, spans: readonly Span[]): Segment[] {
  const cuts = [...new Set([0, text.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, at) => ({
    start,
    text: text.slice(start, cuts[at + 1]),
    spans: spans.filter((span) => span.start <= start && start < span.end),
  }));
}
