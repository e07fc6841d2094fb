import type { JSX } from 'preact';
import { formatPath, type Json, leaves } from '../../../src/core/json.js';
import { clip } from '../../../src/core/text.js';

export interface Change {
  field: string;
  /** As JSON. Undefined where the field is absent. */
  before: string | undefined;
  after: string | undefined;
}

const MAX_SHOWN = 20;

export function changesBetween(from: Json, to: Json): Change[] {
  const flatten = (value: Json): Map<string, string> =>
    new Map(Array.from(leaves(value), ([path, leaf]) => [formatPath(path), JSON.stringify(leaf)]));
  const [before, after] = [flatten(from), flatten(to)];
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((field) => ({ field, before: before.get(field), after: after.get(field) }))
    .filter((change) => change.before !== change.after);
}

export function Changes({ from, to }: { from: Json; to: Json }): JSX.Element | null {
  const changes = changesBetween(from, to);
  if (changes.length === 0) return null;
  return (
    <ul class="changes">
      {changes.slice(0, MAX_SHOWN).map(({ field, before, after }) => (
        <li key={field}>
          {field && <code>{field}</code>} {before && <del>{clip(before, 200)}</del>} {before && after && '→ '}
          {after && <ins>{clip(after, 200)}</ins>}
        </li>
      ))}
      {changes.length > MAX_SHOWN && <li class="muted">and {changes.length - MAX_SHOWN} more</li>}
    </ul>
  );
}
