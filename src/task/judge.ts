import type { DraftCheck } from '../core/decision.js';
import { NeedsReview, RetryableFailure } from '../core/failures.js';
import type { Row } from '../core/item.js';
import { assertJson, canonicalJson, type Json, type JsonObject } from '../core/json.js';
import type { Judgement, Reply } from '../core/reply.js';
import { runValidators, type Verdict, verdictOf } from '../core/verdict.js';
import { scrub } from '../models/secrets.js';
import { compileTask } from './define.js';
import { type DurableStageContext, isModelTask, type StageTask, type Task } from './definition.js';
import { bentFields, rowForValidators } from './grounded.js';
import { judgeReply } from './model-task.js';
import { forgivingRow } from './prompt.js';
import { type Invoked, judgeStage, nextRequest } from './stages.js';

/** An attempt's place in its item's story. */
export interface Circumstances {
  input: Row;
  /** The judgements on the round's earlier attempts. */
  earlier: readonly Judgement[];
  idempotencyKey: string;
}

/** Judges a recorded reply. The result is JSON, and a bug in the task is a verdict too: this never throws. */
export async function judgeRecorded(task: Task, reply: Reply, circumstances: Circumstances): Promise<Judgement> {
  if (reply.kind === 'none') return reply.judgement;
  try {
    const judgement = withoutKeys(await judgeEitherKind(task, reply, circumstances));
    const before = circumstances.earlier.flatMap(({ answer }) => (answer === undefined ? [] : [answer]));
    if (judgement.kind !== 'pass' || judgement.answer === undefined || before.length === 0) return judgement;
    const input = await rowForValidators(task, circumstances.input);
    const flags = bentFields(judgement.answer, before, input, compileTask(task).schema?.json);
    return flags.length > 0 ? { ...judgement, flags } : judgement;
  } catch (error) {
    return taskError('The task', error);
  }
}

/** Judges what a task's own `invoke` gave or threw, and works out the next request while the failures are at hand. */
export async function judgeInvoked(
  task: StageTask,
  request: Json,
  invoked: Invoked<unknown>,
  circumstances: Circumstances,
): Promise<Judgement> {
  const { schema } = compileTask(task);
  let answer: Json | undefined;
  const extract = async (reply: unknown, context: DurableStageContext): Promise<unknown> => {
    const output = task.extract ? await task.extract(reply, context) : reply;
    answer = toJson(output, 'output');
    return output;
  };
  const judged = await judgeStage({ ...task, extract }, invoked, contextOf(circumstances), schema);
  const { output, errors, ...verdict } = withoutKeys(judged);

  const judgement: Judgement = { ...verdict, answer };
  const [first] = errors;
  if (verdict.kind === 'pass') return withValue(judgement, output);
  if (verdict.kind !== 'retry') return judgement;
  try {
    const next = await nextRequest<unknown>(task, { errors, feedback: verdict.feedback }, request);
    assertJson(next, 'request');
    const metadata = first instanceof RetryableFailure ? toJson(first.metadata, 'metadata') : undefined;
    return { ...judgement, nextRequest: next, metadata };
  } catch (error) {
    return taskError('applyFeedback', error);
  }
}

/** Checks a reviewer's value by the task's schema and validators. `value` is the result that it would make. */
export async function checkDraft(task: Task, draft: Json, input: Row): Promise<DraftCheck & { value: Json }> {
  try {
    const checked = (await compileTask(task).schema?.check(draft)) ?? { value: draft };
    if ('issues' in checked) return { fitsSchema: false, issues: checked.issues, value: draft };
    const value = toJson(checked.value, 'value');
    const context = contextOf({ input, earlier: [], idempotencyKey: 'review' });
    const thrown = await runValidators(task.validators, checked.value, {
      ...context,
      input: await rowForValidators(task, input),
    });
    // `NeedsReview` asks for a person, and here is one.
    return {
      fitsSchema: true,
      issues: withoutKeys(verdictOf(thrown.filter(({ error }) => !(error instanceof NeedsReview)))).issues,
      value,
    };
  } catch (error) {
    return { fitsSchema: false, issues: taskError('The schema', error).issues, value: draft };
  }
}

/** What users' functions are told about the attempt. */
export function contextOf({ input, earlier, idempotencyKey }: Circumstances): DurableStageContext<Row> {
  const last = earlier.at(-1);
  const [issue] = last?.issues ?? [];
  const options = { feedback: last?.feedback, path: issue?.path, metadata: last?.metadata as JsonObject | undefined };
  return {
    input: forgivingRow(input),
    attempt: earlier.length + 1,
    history: earlier.map(({ answer, issues, feedback }, at) => ({ attempt: at + 1, output: answer, issues, feedback })),
    lastFailure: issue && new RetryableFailure(issue.message, options),
    idempotencyKey,
  };
}

export function taskError(thrower: string, error: unknown): Judgement {
  return withoutKeys(verdictOf([{ rule: thrower, error: error instanceof Error ? asBug(error) : error }]));
}

/** A task's code may call a provider of its own, whose errors can echo a key. No verdict is stored with one. */
export function withoutKeys<V extends Verdict>(verdict: V): V {
  const masked = <T extends object>(part: T): T =>
    Object.fromEntries(
      Object.entries(part).map(([key, value]) => [
        key,
        value && ['message', 'feedback', 'stack'].includes(key) ? scrub(value) : value,
      ]),
    ) as T;
  return verdict.issues.length === 0 ? verdict : { ...masked(verdict), issues: verdict.issues.map(masked) };
}

async function judgeEitherKind(task: Task, reply: Reply, circumstances: Circumstances): Promise<Judgement> {
  if (reply.kind === 'stage' && !isModelTask(task))
    return judgeInvoked(task, reply.request, { reply: reply.reply }, circumstances);
  if (reply.kind !== 'model' || !isModelTask(task))
    throw new TypeError('this reply came from another kind of task. Ask again with "amends retry".');
  const context = { ...contextOf(circumstances), input: circumstances.input };
  const { value, errors: _errors, ...judgement } = await judgeReply(task, reply, context);
  return judgement.kind === 'pass' ? withValue(judgement, value) : judgement;
}

function withValue(judgement: Judgement, output: unknown): Judgement {
  const value = toJson(output, 'value');
  return canonicalJson(value) === canonicalJson(judgement.answer) ? judgement : { ...judgement, value };
}

/** A value may hold dates, as from `z.coerce.date()`. They are kept as ISO text. */
export function toJson(value: unknown, name: string): Json {
  assertJson(value, name, { allowDates: true });
  return JSON.parse(JSON.stringify(value));
}

/** A failure thrown where there is no answer to judge, as by a prompt, cannot be retried: it is a bug like any other. */
function asBug(error: Error): Error {
  return error instanceof RetryableFailure ? Object.assign(new Error(error.message), { stack: error.stack }) : error;
}
