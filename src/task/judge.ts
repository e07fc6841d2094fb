import type { DraftCheck } from '../core/decision.js';
import { NeedsReview, RetryableFailure, Unanswered } from '../core/failures.js';
import type { Row } from '../core/item.js';
import { assertJson, canonicalJson, type Json, type JsonObject, type Path } from '../core/json.js';
import { addToGroup } from '../core/lists.js';
import { NotNow } from '../core/not-now.js';
import type { Checked } from '../core/reading/read.js';
import type { Judged, Judgement, Reply } from '../core/reply.js';
import {
  type Issue,
  NOT_CHECKED,
  namedValidators,
  retryVerdict,
  runValidators,
  type Thrown,
  type Validator,
  type Validators,
  type Verdict,
  verdictOf,
} from '../core/verdict.js';
import { ungroundedChanges } from '../documents/grounded.js';
import { missingText } from '../documents/source-texts.js';
import type { StoredAttempt } from '../ledger/calls/attempts.js';
import type { Item } from '../ledger/items/items.js';
import type { Job } from '../ledger/jobs/jobs.js';
import type { Db } from '../ledger/tables.js';
import { scrub } from '../models/faults/secrets.js';
import type { Caller } from './caller/caller.js';
import { confidenceFieldOf, statedConfidence, withoutConfidence } from './confidence/stated.js';
import { compileTask } from './define.js';
import { type DurableStageContext, type Helpers, isModelTask, type Task } from './definition.js';
import { watchingReads } from './fields-read.js';
import { groundedValidators, rowForValidators } from './grounding.js';
import { rowForAnswering, watchingHidden, withoutFeedback } from './hidden-columns.js';
import type { RunAttempt } from './loop/history.js';
import { droppedValues } from './placeholders.js';
import type { Schema } from './schema-type.js';

/** What an attempt is made and judged with. */
export interface AttemptScope {
  caller: Caller;
  input: Row;
  /** The round's earlier attempts. */
  earlier: readonly { reply: Reply; judgement: Judgement }[];
  idempotencyKey: string;
  /** A reviewer's hint for this round. */
  hint?: string | null;
  /** In an activity: the item as the ledger has it, with its attempts of all rounds. */
  stored?: { db: Db; job: Job; item: Item; attempts: readonly StoredAttempt[] };
  /** In `run` and `ask`, which store no verdict: the latest request and verdict, with the caller's own objects. */
  inProcess?: { history: readonly RunAttempt[]; request: unknown; last: Judged | undefined };
}

/** What the checks found: the schema's `issues`, or else its `value` and what the validators have `thrown`. */
interface Findings extends Pick<Judged, 'answer' | 'repairs' | 'value'> {
  issues?: Issue[];
  thrown: Thrown[];
  /** For each objecting rule, the fields that it went by, where its issues may not name them. */
  covered?: Path[][];
  /** The rules that read a hidden column. */
  readHidden?: ReadonlySet<string>;
}

/** The path of the whole answer. */
export const WHOLE: Path = [];

const ANY_ANSWER: Schema = { json: {}, fingerprint: '', check: async (value) => ({ value }) };

/** Checks an answer by the schema, and then by every validator. `fit` finds the answer and puts it to the schema. */
export async function checkAnswer(
  task: Task,
  scope: AttemptScope,
  fit: (schema: Schema) => Promise<Checked<unknown> & Pick<Findings, 'answer' | 'repairs'>>,
): Promise<Findings> {
  const { caller } = scope;
  const { schema } = compileTask(task);
  try {
    const fitted = await fit(schema ? asTaskCode(schema, task, caller) : ANY_ANSWER);
    if ('issues' in fitted) return { ...fitted, thrown: [], ...(schema?.comparesFields && { covered: [[WHOLE]] }) };
    // The value may be the answer itself, which must stay as it was read whatever a validator does to it.
    const kept = { ...fitted, ...(fitted.answer !== undefined && { answer: structuredClone(fitted.answer) }) };
    const context = { ...contextOf(task, scope), input: await rowForValidators(task, scope.input) };
    const reads = new Map<string, Path[]>();
    const readHidden = new Set<string>();
    const validators = validatorsOf(task, caller, reads, readHidden);
    const thrown = withoutFeedback(await runValidators(validators, fitted.value, context), readHidden);
    const rules = new Set(thrown.map(({ rule }) => rule));
    return { ...kept, thrown, readHidden, covered: [...rules].map((rule) => reads.get(rule) ?? []) };
  } catch (error) {
    return { thrown: [{ rule: 'schema', error }] };
  }
}

/** A schema's refinements, transforms and patterns are the task's code too. */
function asTaskCode(schema: Schema, task: Task, caller: Caller): Schema {
  if (schema.isPlain) return schema;
  return { ...schema, check: (answer) => caller.run(task, 'schema', () => schema.check(answer)) };
}

/** Each runs through the caller, and finds `ask` and `signal` in its context. `reads` gets the fields that each has read. */
function validatorsOf(
  task: Task,
  caller: Caller,
  reads: Map<string, Path[]>,
  readHidden: Set<string>,
): Validators<unknown, { input: Row }> {
  const confidenceField = confidenceFieldOf(task);
  const validators = namedValidators(task.validators as Validators<unknown, Helpers>);
  if (confidenceField !== undefined)
    validators.push([
      'confidence',
      (value) => statedConfidence(value, confidenceField, compileTask(task).schema?.json),
    ]);
  const judge = caller.forValidators();
  return validators.map(([name, validator]) => {
    // A built-in validator judges each value by itself.
    const isBuiltIn = 'fingerprint' in validator;
    const isWatched = isModelTask(task) && caller.styleOf(task).repair === 'auto' && !isBuiltIn;
    const guarded: Validator<unknown, { input: Row }> = (value, given) => {
      const context = isBuiltIn
        ? given
        : { ...given, input: watchingHidden(task, given.input, () => readHidden.add(name)) };
      const run = (): Promise<unknown> =>
        judge.run(task, name, (helpers) =>
          validator(value, { ...context, ...helpers, ...(confidenceField && { confidenceField }) }),
        );
      return isWatched ? watchingReads(value, (path) => addToGroup(reads, name, path), run) : run();
    };
    return Object.defineProperty(guarded, 'name', { value: name });
  });
}

/** The verdict on a model's answer, with feedback that is worded for the model. */
export function verdictOn(findings: Findings): Judged {
  const { issues, thrown, repairs: _repairs, covered: _covered, readHidden: _readHidden, ...found } = findings;
  const verdict = issues ? retryVerdict(issues, found.answer) : verdictOf(thrown, found.answer);
  return { ...verdict, ...found, errors: thrown.map(({ error }) => error) };
}

/** The fields of a passing answer that could not be checked, or that may have been bent or dropped after the `refused` answers. */
export async function flagsOf(task: Task, answer: Json, refused: Json[], row: Row): Promise<Issue[]> {
  const lenient = missingText(row) ? groundedValidators(task) : [];
  if (refused.length === 0 && lenient.length === 0) return [];
  const [claims, input] = [withoutConfidence(answer, confidenceFieldOf(task)), await rowForValidators(task, row)];
  const schema = compileTask(task).schema?.json;
  return [
    ...lenient.flatMap((validator) => validator.unchecked(claims, input)),
    ...ungroundedChanges(claims, refused, input, schema),
    ...droppedValues(answer, refused, schema),
  ];
}

/** Checks a reviewer's value. `value` is the result that it would make, and `unchecked` the rules that cannot run now. */
export async function checkDraft(
  caller: Caller,
  task: Task,
  draft: Json,
  input: Row,
): Promise<Omit<DraftCheck, 'unchecked'> & { value: Json; unchecked: Issue[] }> {
  const scope = { caller, input, earlier: [], idempotencyKey: 'review' };
  const { answer, issues, ...found } = await checkAnswer(task, scope, async (schema) => {
    const fitted = await schema.check(draft);
    return 'issues' in fitted ? fitted : { ...fitted, answer: toJson(fitted.value, 'value') };
  });
  // Whether such a rule passes would tell the reviewer what is hidden.
  const thrown = found.thrown.filter(({ rule }) => !found.readHidden?.has(rule));
  if (answer === undefined) {
    const faults = issues ?? taskError('The schema', thrown[0]?.error).issues;
    return { fitsSchema: false, issues: faults, value: draft, unchecked: [] };
  }
  const unchecked = thrown.flatMap(({ rule, error }) =>
    error instanceof NotNow ? { rule, path: [], message: `${NOT_CHECKED} ${error.message}` } : [],
  );
  // `NeedsReview` asks for a person, and here is one.
  const objections = thrown.filter(({ error }) => !(error instanceof NeedsReview || error instanceof NotNow));
  return { fitsSchema: true, issues: redactSecrets(verdictOf(objections)).issues, value: answer, unchecked };
}

/** What users' functions are told about the attempt, before `ask` and `signal` are added. */
export function contextOf(task: Task, scope: AttemptScope): Omit<DurableStageContext, keyof Helpers> {
  const { earlier, idempotencyKey, inProcess } = scope;
  const about = { input: rowForAnswering(task, scope.input), attempt: earlier.length + 1, idempotencyKey };
  if (inProcess) return { ...about, history: inProcess.history, lastFailure: inProcess.history.at(-1)?.failure };

  const judgements = earlier.map(({ judgement }) => judgement);
  const { issues: [issue] = [], feedback, metadata } = judgements.at(-1) ?? {};
  return {
    ...about,
    history: judgements.map(({ answer: output, issues, feedback }, at) => ({
      attempt: at + 1,
      output,
      issues,
      feedback,
    })),
    lastFailure:
      issue && new RetryableFailure(issue.message, { feedback, path: issue.path, metadata: metadata as JsonObject }),
  };
}

/** As the ledger keeps it: JSON, with no secret, and with a value only where one passed and is not the answer. */
export function toJudgement({ value: output, errors: _, ...judged }: Judged): Judgement {
  const judgement = redactSecrets(judged);
  if (judgement.kind !== 'pass') return judgement;
  const value = toJson(output, 'value');
  return canonicalJson(value) === canonicalJson(judgement.answer) ? judgement : { ...judgement, value };
}

/** A value may hold dates, as from `z.coerce.date()`. They are kept as ISO text. */
export function toJson(value: unknown, name: string): Json {
  assertJson(value, name, { allowDates: true });
  return JSON.parse(JSON.stringify(value));
}

/** A failure thrown where there is no answer to judge, as by a prompt, cannot be retried: it is a bug like any other. */
export function taskError(thrower: string, thrown: unknown): Verdict {
  const isBug = thrown instanceof RetryableFailure && !(thrown instanceof Unanswered);
  const error = isBug ? Object.assign(new Error(thrown.message), { stack: thrown.stack }) : thrown;
  return redactSecrets(verdictOf([{ rule: thrower, error }]));
}

/** A task's code may call a provider of its own, whose errors can echo a key. No verdict is stored with one. */
export function redactSecrets<V extends Verdict>(verdict: V): V {
  const masked = <T extends object>(part: T): T =>
    Object.fromEntries(
      Object.entries(part).map(([key, value]) => [
        key,
        value && ['message', 'feedback', 'stack'].includes(key) ? scrub(value) : value,
      ]),
    ) as T;
  return verdict.issues.length === 0 ? verdict : { ...masked(verdict), issues: verdict.issues.map(masked) };
}
