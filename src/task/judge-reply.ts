import type { Escalation, Rating } from '../core/confidence.js';
import type { ModelReply } from '../core/conversation.js';
import type { Row } from '../core/item.js';
import { canonicalJson, type Json } from '../core/json.js';
import type { Checker, Reading } from '../core/reading/read.js';
import { type Reply, replyText } from '../core/reply.js';
import { type Issue, retryVerdict, runValidators, type Verdict, verdictOf } from '../core/verdict.js';
import { readAnswer } from './answer.js';
import type { Caller } from './calls/caller.js';
import { guardedSchema, guardedValidators } from './calls/guarded.js';
import { assess } from './confidence/assess.js';
import { usesLogprobs } from './confidence/options.js';
import type { RatingContext } from './confidence/rate.js';
import { compileTask, shortHash } from './define.js';
import type { ModelTask } from './definition.js';
import { askingForPatch, type Patched, readPatched } from './field-repair.js';
import { rowForValidators } from './grounded.js';
import { toolOf } from './model-task.js';
import { judgeParts } from './parts/judge-parts.js';
import { partsIn } from './parts/plan.js';
import type { Schema } from './schema.js';

export interface ModelVerdict extends Verdict {
  answer?: Json;
  /** Set once the answer fits the schema, even if a validator then refuses it. */
  value?: unknown;
  repairs?: string[];
  fingerprint?: string;
  rating?: Rating;
  escalation?: Escalation;
  flags?: readonly Issue[];
  /** What the validators threw. */
  errors: readonly unknown[];
}

/**
 * Judges an attempt of a model task, made whole or in parts, and rates an answer that passes. It throws only `NotNow`.
 * `earlier` are the verdicts on the round's earlier attempts.
 */
export async function judgeAttempt(
  task: ModelTask,
  recorded: Reply,
  context: RatingContext,
  { caller, earlier, hint }: { caller: Caller; earlier: readonly { answer?: Json }[]; hint?: string | null },
): Promise<ModelVerdict> {
  const [parts, reply] = [partsIn(recorded), recorded as ModelReply];
  const judged = await (parts
    ? judgeParts(caller, task, parts, context)
    : judgeReply(caller, task, reply, context, earlier));
  return assess(caller, task, judged, { reply, context, hint });
}

/** Reads the answer out of a reply, then checks it by the schema and the validators. */
async function judgeReply(
  caller: Caller,
  task: ModelTask,
  reply: ModelReply,
  context: { input: Row },
  earlier: readonly { answer?: Json }[],
): Promise<ModelVerdict> {
  if (reply.cause === 'context_overflow')
    return { ...unsentVerdict({ code: reply.cause, message: reply.detail ?? '' }), errors: [] };
  if (reply.finish === 'declined') {
    const message = `${reply.model} declined to answer${reply.detail ? `: ${reply.detail}` : '.'}`;
    return { ...retryVerdict([{ rule: 'refusal', path: [], message }]), errors: [] };
  }
  const before = earlier.findLast(({ answer }) => answer !== undefined)?.answer;
  const patched = reply.patchOf && { fields: reply.patchOf, before };
  const verdict = await judgeAnswer(caller, task, reply, context, patched);
  // Log probabilities are read off one reply, which must hold the whole answer.
  return task.repair === 'fields' && !usesLogprobs(task)
    ? askingForPatch(verdict, (compileTask(task).schema as Schema).json, patched)
    : verdict;
}

async function judgeAnswer(
  caller: Caller,
  task: ModelTask,
  reply: ModelReply,
  context: { input: Row },
  patched: Patched | undefined,
): Promise<ModelVerdict> {
  const schema = guardedSchema(caller, task) as Schema;
  try {
    const readBy = <T>(checker: Checker<T>): Promise<Reading<T>> =>
      readAnswer(reply, checker, toolOf(task)?.name, context.input);
    const reading = await (patched ? readPatched(readBy, patched, schema) : readBy(schema));
    const { answer, repairs } = reading;
    const read = {
      answer,
      ...(repairs.length > 0 && { repairs }),
      fingerprint: shortHash(answer === undefined ? replyText({ kind: 'model', ...reply }) : canonicalJson(answer)),
    };
    if ('issues' in reading) return { ...retryVerdict(reading.issues, answer), ...read, errors: [] };

    // Validators get a value of their own to keep the answer, as it was read, safe from them.
    read.answer = structuredClone(answer);
    const { value } = reading;
    const input = await rowForValidators(task, context.input);
    const thrown = await runValidators(guardedValidators(caller, task), value, { ...context, input });
    return { value, errors: thrown.map(({ error }) => error), ...verdictOf(thrown, answer), ...read };
  } catch (error) {
    return { ...verdictOf([{ rule: 'schema', error }]), errors: [error] };
  }
}

/** The verdict on a request that a model could not take, such as one too long for its window. */
export function unsentVerdict({ code, message }: { code: string; message: string }): Verdict {
  const issue: Issue = { rule: code, path: [], message };
  return { kind: 'retry', issues: [issue] };
}
