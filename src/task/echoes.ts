// A small model that is asked again may answer with the words of the request. Those would pass most rules.
import { quotablesOf } from '../core/fields.js';
import type { Row } from '../core/item.js';
import { type Json, type JsonSchema, valueAt } from '../core/json.js';
import { type Shape, shapeAt } from '../core/json-schema.js';
import type { Judgement } from '../core/reply.js';
import type { Issue } from '../core/verdict.js';
import { occursIn } from '../documents/grounded.js';

const PLACEHOLDER = /^\s*(null|undefined|…|\.\.\.)\s*$/i;
/** What an outline may add to a field's description. */
const OUTLINE_PHRASES = ['or null', 'may be null', 'may be left out'];
/** Feedback that is shorter than this may be the very value that is wanted. */
const FEWEST_WORDS = 3;

/** An issue for each text that came with a re-ask, is not in the source, and only repeats what the model was told. */
export function echoesIn(answer: Json, earlier: readonly Judgement[], schema: JsonSchema, row: Row): Issue[] {
  if (earlier.length === 0) return [];
  const told = earlier.flatMap(({ issues }) => issues.flatMap(({ message, feedback = '' }) => [message, feedback]));
  const feedback = [...new Set(told)].flatMap(sentencesOf);
  return quotablesOf(answer).flatMap(([path, text]) => {
    if (typeof text !== 'string' || text === valueAt(earlier[0]?.answer, path)) return [];
    const shape = shapeAt(schema, path);
    const descriptions = shape.branches.flatMap(({ description }) => sentencesOf(String(description ?? '')));
    const phrases = [...feedback, ...descriptions, wordsOf(path.join(' ')), ...OUTLINE_PHRASES];
    const isEcho = PLACEHOLDER.test(text) || consistsOf(text, phrases);
    if (!isEcho || shape.labels.includes(text) || occursIn(row, text)) return [];
    const message = 'It repeats the request, and is no value.';
    return { rule: 'copied_feedback', path, message, feedback: askForValue(shape) };
  });
}

export function askForValue(shape: Shape): string {
  return `Give the value itself.${shape.admits('null') ? ' If there is none, give null without quotes.' : ''}`;
}

/** The whole text, and each of its sentences. What follows the last full stop may be a value on offer. */
function sentencesOf(text: string): string[] {
  const sentences = text.split(/(?<=[.!?])\s+/).filter((sentence) => /[.!?]$/.test(sentence));
  return [text, ...sentences].map(wordsOf).filter((words) => words.split(' ').length >= FEWEST_WORDS);
}

function consistsOf(text: string, phrases: readonly string[]): boolean {
  const words = wordsOf(text);
  return words !== '' && phrases.reduce((rest, phrase) => rest.replaceAll(` ${phrase} `, ' '), ` ${words} `) === ' ';
}

export function wordsOf(text: string): string {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ');
}
