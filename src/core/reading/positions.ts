import { isRecord, type Json, type Path } from '../json.js';
import { foldKey } from './keys.js';
import { Parser } from './parser.js';
import { scan } from './scan.js';

/** Characters `start` to `end` of a reply, which spell the value at `path`, without its quotes. */
export interface Position {
  path: Path;
  start: number;
  end: number;
}

/** How many objects the reader may have found an answer inside of. */
const WRAPPINGS = [0, 1, 2];

/**
 * Where each value of `answer` stands in the `text` that it was read from. An empty list or object is a value too.
 * One that cannot be told apart, such as a bare label, gets the whole text.
 */
export function positionsOf(answer: Json, text: string): Position[] {
  const values = [...valuesOf(answer, [])].map(([path, value]) => ({
    path,
    key: keyOf(path),
    spelling: String(value),
  }));
  let best = { score: 0, found: new Map<string, Position>() };
  // Of an answer that is given twice the first counts, since the second is only copied.
  for (const candidate of scan(text).candidates) {
    const written = positionsFrom(text, candidate.start);
    for (const depth of WRAPPINGS) {
      const found = new Map(written.map((position) => [keyOf(position.path.slice(depth)), position]));
      const score = values.reduce((sum, { key, spelling }) => {
        const position = found.get(key);
        return sum + (position ? 1 + Number(text.slice(position.start, position.end) === spelling) : 0);
      }, 0);
      if (score > best.score) best = { score, found };
    }
  }
  return values.map(({ path, key }) => ({ start: 0, end: text.length, ...best.found.get(key), path }));
}

function positionsFrom(text: string, from: number): Position[] {
  const positions: Position[] = [];
  new Parser(text, from, (path, value, start, end) => {
    if (value instanceof Map ? value.size > 0 : Array.isArray(value) && value.length > 0) return;
    const quote = typeof value === 'string' && value !== '' ? 1 : 0;
    positions.push({ path: [...path], start: start + quote, end: end - quote });
  }).parse();
  return positions;
}

function* valuesOf(value: Json, path: Path): Generator<[Path, Json]> {
  const parts = Array.isArray(value) ? [...value.entries()] : isRecord(value) ? Object.entries(value) : [];
  if (parts.length === 0) yield [path, value];
  for (const [key, part] of parts) yield* valuesOf(part as Json, [...path, key]);
}

/** The reader forgives the spelling of keys. */
function keyOf(path: Path): string {
  return path.map((key) => foldKey(String(key))).join('\n');
}
