// A model that is asked again may give up, and put "", "N/A" or null where it had a value. That would pass most rules.
import { isBlank, isQuotable, valuesOf } from '../core/fields.js';
import type { Row } from '../core/item.js';
import { formatPath, type Json, type JsonSchema, type Path, valueAt } from '../core/json.js';
import { shapeAt } from '../core/json-schema.js';
import type { Judgement } from '../core/reply.js';
import { clip } from '../core/text.js';
import { type Issue, wantedBy } from '../core/verdict.js';
import { occursIn } from '../documents/grounded.js';
import { askForValue, wordsOf } from './echoes.js';
import { followPaths } from './moved-entries.js';

const BLANK = /^[\s\p{Pd}?]*$/u;
const NO_VALUE =
  /^(n a|none|nil|missing|un(known|available|specified)|not (available|applicable|found|given|known|listed|mentioned|present|provided|specified|stated)( in .*)?)$/;
const OFFERS_BLANK = /""|''|\b(empty|blank)\b/i;

export interface Asked {
  schema: JsonSchema;
  row: Row;
  /** The task's instructions and prompt, and a reviewer's hint. They may say how to write that there is no value. */
  wording: string;
}

/** An issue for each placeholder that has taken the place of a value, unless the model was told that it may give it. */
export function placeholdersIn(answer: Json, earlier: readonly Judgement[], { schema, row, wording }: Asked): Issue[] {
  if (earlier.length === 0) return [];
  const feedback = earlier.flatMap(({ issues }) => issues.map(wantedBy)).join('\n');
  const befores = earlier.map(({ answer: before }) => ({ before, follow: followPaths(answer, before) }));
  const hadValue = (path: Path): boolean =>
    befores.some(({ before, follow }) => isValue(valueAt(before, follow(path) ?? path)));

  return valuesOf(answer).flatMap(([path, text]) => {
    if (!isPlaceholder(text) || !hadValue(path)) return [];
    const shape = shapeAt(schema, path);
    const told = `${wording}\n${JSON.stringify(shape.branches)}`;
    const words = wordsOf(text);
    // Feedback such as "Not found in the catalogue" offers nothing.
    const isMeant = words
      ? ` ${wordsOf(told)} `.includes(` ${words} `) || offers(feedback, words) || occursIn(row, text)
      : OFFERS_BLANK.test(`${told}\n${feedback}`);
    if (isMeant || shape.labels.includes(text)) return [];
    return { rule: 'placeholder', path, message: 'It is a placeholder, and no value.', feedback: askForValue(shape) };
  });
}

/** A flag for each value or entry that a refused answer had, and this one lacks. It may be right to leave it out. */
export function droppedValues(answer: Json, refused: readonly Json[], schema: JsonSchema = {}): Issue[] {
  const flags = new Map<string, Issue>();
  for (const before of refused) {
    const follow = followPaths(before, answer);
    for (const [from, old] of valuesOf(before)) {
      // An entry that was edited may not be known again. It is where it was, unless its list has lost entries.
      const path = follow(from) ?? from;
      if (from.some((_, depth) => flags.has(formatPath(path.slice(0, depth))))) continue;
      const now = valueAt(answer, path);
      const isShorter = Array.isArray(old) && (Array.isArray(now) ? now.length : 0) < old.length;
      const isLost = isShorter || (isValue(old) && isBlank(now));
      if (!isLost || shapeAt(schema, path).branches.length === 0) continue;
      const message = isShorter
        ? `Has fewer entries than the ${old.length} that it had before a retry.`
        : `Left empty on a retry, in place of ${clip(JSON.stringify(old), 120)}.`;
      flags.set(formatPath(path), { rule: 'dropped_on_retry', path, message });
    }
  }
  return [...flags.values()];
}

function isValue(value: unknown): boolean {
  return isQuotable(value) && !isPlaceholder(value);
}

function isPlaceholder(value: unknown): value is string {
  return typeof value === 'string' && (BLANK.test(value) || NO_VALUE.test(wordsOf(value)));
}

function offers(feedback: string, words: string): boolean {
  return new RegExp(`\\b(use|give|write|put|say|answer|or) ${words}\\b`).test(wordsOf(feedback));
}
