import type { Adaptation } from '../conversation.js';
import { canonicalJson, isRecord, type Json, type JsonSchema, type Path } from '../json.js';
import { type Shape, shapeAt, typeOf } from '../json-schema.js';
import type { Issue } from '../verdict.js';
import { findCandidates, wrappingOf } from './candidates.js';
import { EscapeReader } from './escapes.js';
import { type DraftOptions, type DraftResult, fromDraft } from './from-draft.js';
import { NumeralReader } from './numerals.js';
import type { BrokenJson, Candidate } from './scan.js';

export type Checked<Value> = { value: Value } | { issues: Issue[] };

export interface Checker<Value> {
  json: JsonSchema;
  /** It makes something of a value of the wrong type, so that passing it does not show that the types were right. */
  lenient?: boolean;
  check(answer: Json): Promise<Checked<Value>>;
}

/** `answer` is the JSON as read, before the schema's transforms. On failure it is the best candidate, if any. */
export type Reading<Value> = { repairs: string[] } & (
  | { answer: Json; value: Value }
  | { answer?: Json; issues: Issue[] }
);

type CheckedCandidate<Value> = { candidate: Candidate; reading: Reading<Value> & { answer: Json } };

export const ASK_FOR_JSON = 'Reply with one JSON value that fits the schema, and nothing else.';

/** Reads the one complete answer that `text` holds, or says why there is none. `source` is what the model was reading. */
export async function readText<Value>(
  text: string,
  schema: Checker<Value>,
  { wrappedIn, nullForAbsent = false, reparsed }: Adaptation = {},
  source = '',
): Promise<Reading<Value>> {
  const shape = shapeAt(schema.json, []);
  const { candidates, broken, endsInThinking } = findCandidates(text, shape, wrappedIn);
  const options = { nullForAbsent, escapes: new EscapeReader(source), numerals: new NumeralReader(source, reparsed) };
  const checked: CheckedCandidate<Value>[] = [];
  for (const candidate of candidates)
    checked.push({ candidate, reading: await checkCandidate(candidate, schema, shape, options) });

  // Prose often quotes a list in passing, which is no rival to one that is set apart.
  const setApart = checked.some(({ candidate }) => !candidate.inline && Array.isArray(candidate.draft));
  const offered = checked.filter(({ candidate }) => !(setApart && candidate.inline && Array.isArray(candidate.draft)));
  const fitting = offered.filter(({ reading }) => 'value' in reading);
  const best = fitting.at(-1) ?? closest(offered, shape);
  const lastBroken = broken.at(-1);

  if (endsInThinking || lastBroken?.endsEarly)
    return refusal(cutOff('The reply ends before its JSON does.'), best?.reading);
  if (!best) return refusal(lastBroken ? unreadable(lastBroken, text) : noJson(text));
  if (lastBroken && lastBroken.start > best.candidate.start) return refusal(unreadable(lastBroken, text), best.reading);

  const { candidate, reading } = best;
  const repairs = [...wrappingOf(text, candidate), ...reading.repairs];
  if (!('value' in reading)) return { ...reading, repairs };
  const differs = fitting.some(
    (other) => other !== best && canonicalJson(other.reading.answer) !== canonicalJson(reading.answer),
  );
  const later = offered.slice(offered.indexOf(best) + 1);
  if (differs || later.some((other) => revises(other, reading.answer))) return refusal(twoAnswers(), reading);
  return { ...reading, repairs: fitting.length > 1 ? [...repairs, 'dropped a repeat of the answer'] : repairs };
}

/** Checks a candidate as it was written, and only if that fails with its types and keys converted. */
async function checkCandidate<Value>(
  { draft, repairs, conflict }: Candidate,
  schema: Checker<Value>,
  shape: Shape,
  options: Omit<DraftOptions, 'convert'>,
): Promise<CheckedCandidate<Value>['reading']> {
  const check = async ({ answer, issues, ...read }: DraftResult): Promise<CheckedCandidate<Value>['reading']> => ({
    answer,
    repairs: [...repairs, ...read.repairs],
    // The copy keeps `answer` as read, whatever the schema's own code or a validator does to the value.
    ...(issues.length > 0 ? { issues } : await schema.check(JSON.parse(JSON.stringify(answer)) as Json)),
  });

  const first = fromDraft(draft, shape, { convert: schema.lenient === true, ...options });
  if (conflict) return { answer: first.answer, repairs, issues: [twoAnswers(conflict)] };
  const reading = await check(first);
  if ('value' in reading) return reading;
  const converted = fromDraft(draft, shape, { convert: true, ...options });
  return converted.repairs.join() === first.repairs.join() ? reading : check(converted);
}

/** Of candidates that all fail, the one most likely meant as the answer: of the right type, and then the longest. */
function closest<Value>(
  checked: readonly CheckedCandidate<Value>[],
  shape: Shape,
): CheckedCandidate<Value> | undefined {
  const ofRightType = checked.filter(({ reading }) => shape.admits(typeOf(reading.answer)));
  const size = ({ candidate }: CheckedCandidate<Value>): number => candidate.end - candidate.start;
  const pool = ofRightType.length > 0 ? ofRightType : checked;
  return pool.reduce((best, each) => (best && size(best) > size(each) ? best : each), pool[0]);
}

/** Whether something that follows the answer takes it back, though it does not fit the schema itself. */
function revises<Value>({ candidate, reading: { answer: later } }: CheckedCandidate<Value>, answer: Json): boolean {
  if (!isRecord(later) || !isRecord(answer)) return !candidate.inline && typeOf(later) === typeOf(answer);
  const shared = Object.keys(later).filter((key) => Object.hasOwn(answer, key));
  return shared.some((key) => canonicalJson(later[key]) !== canonicalJson(answer[key]));
}

export function refusal(issue: Issue, best?: { answer?: Json }): Reading<never> {
  return { ...(best?.answer !== undefined && { answer: best.answer }), repairs: [], issues: [issue] };
}

export function cutOff(message: string): Issue {
  return { rule: 'cut_off', path: [], message, feedback: 'Give the complete answer, as briefly as you can.' };
}

export function twoAnswers(path?: Path): Issue {
  const message = path ? 'This field is given twice, with different values.' : 'The reply holds different answers.';
  return { rule: 'two_answers', path: path ?? [], message, feedback: 'Decide on one, and give only that.' };
}

function noJson(text: string): Issue {
  const message = text.trim() ? 'The reply holds no JSON answer.' : 'The reply is empty.';
  return { rule: 'no_json', path: [], message, feedback: ASK_FOR_JSON };
}

function unreadable({ problem, start, at }: BrokenJson, text: string): Issue {
  const near = text.slice(Math.max(start, at - 30), at + 30).replace(/\s+/g, ' ');
  const whole = near.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
  return {
    rule: 'no_json',
    path: [],
    message: `The JSON cannot be read: ${problem}, near \`${whole}\`.`,
    feedback: `${ASK_FOR_JSON} Escape quotes and backslashes inside strings.`,
  };
}
