// A model that is asked again may give up, and put "" or "N/A" where it had a value. That would pass most rules.
import { isQuotable, valuesOf } from '../core/fields.js';
import type { Row } from '../core/item.js';
import { type Json, type JsonSchema, type Path, valueAt } from '../core/json.js';
import { shapeAt } from '../core/json-schema.js';
import type { Judgement } from '../core/reply.js';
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
    befores.some(({ before, follow }) => {
      const old = valueAt(before, follow(path) ?? path);
      return isQuotable(old) && !isPlaceholder(old);
    });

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

function isPlaceholder(value: unknown): value is string {
  return typeof value === 'string' && (BLANK.test(value) || NO_VALUE.test(wordsOf(value)));
}

function offers(feedback: string, words: string): boolean {
  return new RegExp(`\\b(use|give|write|put|say|answer|or) ${words}\\b`).test(wordsOf(feedback));
}
