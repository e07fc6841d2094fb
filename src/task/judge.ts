import { RetryableFailure, Unanswered } from '../core/failures.js';
import { ProviderFault } from '../core/fault.js';
import type { Row } from '../core/item.js';
import { assertJson, canonicalJson, type Json, type JsonObject } from '../core/json.js';
import { NotNow } from '../core/not-now.js';
import { isPipeline, type Judgement, type Reply } from '../core/reply.js';
import { type Verdict, verdictOf } from '../core/verdict.js';
import { scrub } from '../models/faults/secrets.js';
import { unseenPages } from './attach.js';
import type { Caller } from './calls/caller.js';
import { type BareContext, guardedSchema, guardedStages } from './calls/guarded.js';
import { rate } from './confidence/rate.js';
import { isModelTask, type ModelTask, type StageTask, type Task } from './definition.js';
import { flagsOf } from './flags.js';
import { firstRequest, runInvoke } from './invoke.js';
import { judgeAttempt } from './judge-reply.js';
import { partsIn } from './parts/plan.js';
import { withColumnAliases } from './prompt.js';
import { type Invoked, judgeStage, nextRequest } from './stages.js';

/** What an attempt is made and judged with. */
export interface AttemptScope {
  caller: Caller;
  input: Row;
  /** The judgements on the round's earlier attempts. */
  earlier: readonly Judgement[];
  idempotencyKey: string;
  /** A reviewer's hint for this round. */
  hint?: string | null;
}

/** Judges a recorded reply. The result is JSON, and a bug in the task is a verdict too: it throws only `NotNow`. */
export async function judgeRecorded(task: Task, reply: Reply, scope: AttemptScope): Promise<Judgement> {
  if (reply.kind === 'none') return reply.judgement;
  try {
    const judgement = redactSecrets(await judgeByKind(task, reply, scope));
    const unseen = isModelTask(task) ? unseenPages(task, scope.input, { inParts: reply.kind === 'stage' }) : [];
    if (judgement.kind !== 'pass' || judgement.answer === undefined) return judgement;
    if (unseen.length > 0 && (task as ModelTask).attach !== 'text')
      return { ...judgement, kind: 'review', issues: unseen, value: undefined };
    const before = scope.earlier.flatMap(({ answer }) => (answer === undefined ? [] : [answer]));
    // The larger model never saw the earlier answers.
    const ungrounded = judgement.escalation
      ? judgement.flags
      : await flagsOf(task, judgement.answer, before, scope.input);
    const flags = [...unseen, ...(ungrounded ?? [])];
    return flags.length > 0 ? { ...judgement, flags } : judgement;
  } catch (error) {
    return taskError('The task', error);
  }
}

/** The request for an attempt of a task's own `invoke`: what feedback made of the last one, or else the first. */
export async function requestOfInvoke(task: StageTask, scope: AttemptScope, hint: string | null): Promise<Json> {
  const { caller, input, earlier } = scope;
  const next = earlier.findLast(({ nextRequest }) => nextRequest !== undefined)?.nextRequest;
  if (next !== undefined) return next;
  let request = await firstRequest(caller, task, input);
  if (hint !== null)
    request = await nextRequest(guardedStages(caller, task), { errors: [], feedback: hint }, structuredClone(request));
  assertJson(request, 'request');
  return request;
}

/** Runs a task's own `invoke`, and gives what came of it as the ledger keeps it. */
export async function replyOfInvoke(task: StageTask, request: Json, scope: AttemptScope): Promise<Reply> {
  const { pipeline, ...invoked } = await runInvoke(scope.caller, task, structuredClone(request), contextOf(scope));
  if ('error' in invoked) {
    const judgement = await judgeInvoked(task, request, invoked, scope);
    return { kind: 'none', judgement, spendsAttempt: judgement.kind !== 'task_error', pipeline };
  }
  try {
    assertJson(invoked.reply, 'reply');
    return { kind: 'stage', request, reply: invoked.reply, pipeline };
  } catch (error) {
    return { kind: 'none', judgement: taskError('invoke', error), spendsAttempt: true, pipeline };
  }
}

/** Runs a pipeline again over its recorded steps, in case one of them has changed. Any other reply stays as it is. */
export async function replayPipeline(
  task: Task,
  reply: Reply,
  scope: AttemptScope,
  hint: string | null,
): Promise<Reply> {
  if (isModelTask(task) || !isPipeline(reply)) return reply;
  try {
    const request = reply.kind === 'stage' ? reply.request : await requestOfInvoke(task, scope, hint);
    return { ...(await replyOfInvoke(task, request, scope)), pipeline: true } as Reply;
  } catch (error) {
    if (error instanceof ProviderFault) throw new NotNow('blocked', error);
    return { kind: 'none', judgement: taskError('request', error), spendsAttempt: false, pipeline: true };
  }
}

/** Judges what a task's own `invoke` gave or threw, and works out the next request while the failures are at hand. */
async function judgeInvoked(
  task: StageTask,
  request: Json,
  invoked: Invoked<unknown>,
  scope: AttemptScope,
): Promise<Judgement> {
  const { caller } = scope;
  const schema = guardedSchema(caller, task);
  const stages = guardedStages(caller, task);
  let answer: Json | undefined;
  const extract = async (reply: unknown, context: BareContext): Promise<unknown> => {
    const output = stages.extract ? await stages.extract(reply, context) : reply;
    answer = toJson(output, 'output');
    return output;
  };
  const judged = await judgeStage({ ...stages, extract }, invoked, contextOf(scope), schema);
  const { output, errors, ...verdict } = redactSecrets(judged);

  const judgement: Judgement = { ...verdict, answer };
  const [first] = errors;
  if (verdict.kind === 'pass')
    return rate(caller, task, { value: output }, contextOf(scope)).then(
      (rating) => withValue({ ...judgement, rating }, output),
      (error) => ({ ...taskError('confidence', error), answer }),
    );
  if (verdict.kind !== 'retry' || verdict.final) return judgement;
  try {
    const next = await caller.run(task, 'applyFeedback', () =>
      nextRequest<unknown>(task, { errors, feedback: verdict.feedback }, request),
    );
    assertJson(next, 'request');
    const metadata = first instanceof RetryableFailure ? toJson(first.metadata, 'metadata') : undefined;
    return { ...judgement, nextRequest: next, metadata };
  } catch (error) {
    return taskError('applyFeedback', error);
  }
}

/** What users' functions are told about the attempt. */
export function contextOf({ input, earlier, idempotencyKey }: AttemptScope): BareContext {
  const last = earlier.at(-1);
  const [issue] = last?.issues ?? [];
  const options = { feedback: last?.feedback, path: issue?.path, metadata: last?.metadata as JsonObject | undefined };
  return {
    input: withColumnAliases(input),
    attempt: earlier.length + 1,
    history: earlier.map(({ answer, issues, feedback }, at) => ({ attempt: at + 1, output: answer, issues, feedback })),
    lastFailure: issue && new RetryableFailure(issue.message, options),
    idempotencyKey,
  };
}

export function taskError(thrower: string, error: unknown): Judgement {
  return redactSecrets(verdictOf([{ rule: thrower, error: error instanceof Error ? asBug(error) : error }]));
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

async function judgeByKind(task: Task, reply: Reply, scope: AttemptScope): Promise<Judgement> {
  const parts = partsIn(reply);
  if (reply.kind === 'stage' && !parts && !isModelTask(task))
    return judgeInvoked(task, reply.request, { reply: reply.reply }, scope);
  if ((reply.kind !== 'model' && !parts) || !isModelTask(task))
    throw new TypeError('this reply came from another kind of task. Ask again with "amends retry".');
  const context = { ...contextOf(scope), input: scope.input };
  const { value, errors: _errors, ...judgement } = await judgeAttempt(task, reply, context, scope);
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
  return error instanceof RetryableFailure && !(error instanceof Unanswered)
    ? Object.assign(new Error(error.message), { stack: error.stack })
    : error;
}
