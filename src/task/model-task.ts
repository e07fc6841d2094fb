import type { Escalation, Rating } from '../core/confidence.js';
import {
  type Delivery,
  type Message,
  type ModelReply,
  type ModelRequest,
  NO_USAGE,
  type Prices,
  type PromptPart,
  toolCallsOf,
} from '../core/conversation.js';
import { UsageError } from '../core/errors.js';
import type { Row } from '../core/item.js';
import { canonicalJson, type Json } from '../core/json.js';
import type { Step } from '../core/policy.js';
import type { Checker, Reading } from '../core/reading/read.js';
import { type Reply, replyText } from '../core/reply.js';
import { type Issue, retryVerdict, runValidators, type Validators, type Verdict, verdictOf } from '../core/verdict.js';
import type { Protection } from '../models/dispatch/dispatcher.js';
import { type Model, type ModelOptions, type ModelSpec, modelId, resolveModel } from '../models/model.js';
import { readAnswer } from './answer.js';
import { promptFor } from './attach.js';
import { usesLogprobs } from './confidence/options.js';
import { compileTask, shortHash } from './define.js';
import type { ModelTask, Task } from './definition.js';
import { toMs } from './definition-check.js';
import { askingForPatch, type Patched, patchSchema, readPatched } from './field-repair.js';
import { rowForValidators } from './grounded.js';
import type { Schema } from './schema.js';
import { modelsOf, outputLimitOf, providerOf, specOf } from './settings.js';

/** A bad reply and what the model was told about it. */
export interface Correction {
  reply: ModelReply;
  feedback: string;
  verdict: (Verdict & { answer?: Json }) | null;
}

/** A refusal is nothing to correct: the next model starts without it. */
export function correctionOf(reply: Reply, verdict: Verdict | null): Correction[] {
  return reply.kind === 'model' && reply.finish !== 'declined'
    ? [{ reply, feedback: verdict?.feedback ?? '', verdict }]
    : [];
}

/** How many corrections a request repeats. Older ones stay on record, but would only crowd the model's window. */
const MAX_CORRECTIONS = 3;
/** Flex calls are refused whenever the provider is busy, which may be for hours. */
const FLEX_MAX_OUTAGE = '24h';

/** For each of a task's models, that model and then its stand-ins. Throws a `UsageError` for a missing key or price. */
export async function resolveRoutes(
  task: ModelTask,
  options: Pick<ModelOptions, 'keyless' | 'onWarning'> = {},
): Promise<Model[][]> {
  const providers = [...modelsOf(task), ...(task.fallbacks ?? [])].flatMap((spec) => providerOf(spec) ?? []);
  const resolve = async (spec: ModelSpec, delivery?: Delivery): Promise<Model> => {
    const model = await resolveModel(spec, {
      // The URL belongs to the first model's provider. Another provider's key must not be sent there.
      baseUrl:
        providerOf(spec) === providerOf(task.model) || providerOf(spec) === 'openai-compatible'
          ? task.baseUrl
          : undefined,
      prices: pricesOf(task, modelId(spec)),
      delivery,
      providerOptions: task.providerOptions,
      otherProviders: providers.filter((provider) => provider !== providerOf(spec)),
      timeoutMs: toMs(task.timeout),
      structuredOutput: task.structuredOutput,
      ...options,
    });
    if ((task.budget ?? task.itemBudget) !== undefined && model.costUsd(NO_USAGE) === null)
      throw new UsageError(
        `A budget needs a price, and none is known for ${model.id}${model.costUsd(NO_USAGE, 'flex') === null ? '' : ' at the tier in providerOptions'}. Add prices: { input, output } to the task, in dollars a million tokens.`,
      );
    return model;
  };
  const models = await Promise.all(modelsOf(task).map((spec) => resolve(spec, task.delivery)));
  const fallbacks = await Promise.all((task.fallbacks ?? []).map((spec) => resolve(spec)));
  return models.map((model) => [model, ...fallbacks.filter(({ id }) => id !== model.id)]);
}

export function protectionOf(task: Task): Protection {
  const { requestsPerMinute, tokensPerMinute, circuitBreaker } = task;
  const { concurrency } = specOf(task);
  const isFlex = 'delivery' in task && task.delivery === 'flex';
  const maxOutageMs = toMs(task.maxOutage ?? (isFlex ? FLEX_MAX_OUTAGE : undefined));
  return { concurrency, requestsPerMinute, tokensPerMinute, circuitBreaker, maxOutageMs };
}

export interface RequestParts {
  step: Step;
  corrections?: readonly Correction[];
  /** A reviewer's hint, and the answer from the round before that it is about. */
  hint?: { text: string; about?: Correction };
  /** Lets a model that has no log probabilities answer without them. */
  logprobs?: 'optional';
}

/** The request for one attempt: the prompt, then each bad reply with its correction. */
export async function buildRequest(task: ModelTask, row: Row, parts: RequestParts): Promise<ModelRequest> {
  const { step, corrections = [], hint } = parts;
  const patchOf = corrections.at(-1)?.verdict?.asksFor;
  const schema = patchOf ? patchSchema(patchOf, schemaOf(task).json) : schemaOf(task).json;
  const tool = toolOf(task);
  const advice = hint && `A reviewer adds: ${hint.text}`;
  const prompt = [await promptFor(task, row), !hint?.about && advice].filter(Boolean).join('\n\n');
  const reviewed = hint?.about
    ? [{ ...hint.about, feedback: `${feedbackForWhole(hint.about)}\n\n${advice}`.trim() }]
    : [];
  const repeated = corrections.slice(-MAX_CORRECTIONS);
  // The prompt comes first, and each correction is two messages. The one with a reviewer's hint always stays.
  const droppable = repeated.map((_, at) => [1, 2].map((offset) => 2 * (reviewed.length + at) + offset));
  // So does the feedback that says what a patch is for. Without it, any entry would do for the one at fault.
  if (patchOf) droppable.at(-1)?.pop();
  return {
    instructions: task.instructions,
    messages: [
      { role: 'user', parts: [{ type: 'text', text: prompt }] },
      ...[...reviewed, ...repeated].flatMap(turnsOf),
    ],
    ...(tool ? { tools: [{ ...tool, schema }], requiredTool: tool.name } : { schema }),
    ...(patchOf && { patchOf }),
    ...outputLimitOf(task, step),
    droppable,
    trimmed: reviewed.length > 0 || corrections.length > MAX_CORRECTIONS,
    temperature: task.temperature,
    ...(usesLogprobs(task) && { logprobs: parts.logprobs ?? true }),
    providerOptions: task.providerOptions,
  };
}

/** A new round starts from a whole answer, though the round before ended in patches. */
function feedbackForWhole({ reply, feedback, verdict }: Correction): string {
  if (!verdict || !(reply.patchOf || verdict.asksFor)) return feedback;
  const { issues, answer } = verdict;
  const whole = reply.patchOf && answer !== undefined && `Your whole answer is now ${JSON.stringify(answer)}`;
  return [whole, issues.length > 0 && retryVerdict(issues, answer).feedback].filter(Boolean).join('\n');
}

/** The request with these files after its prompt. */
export function withAttachments(request: ModelRequest, attachments: readonly PromptPart[]): ModelRequest {
  const [prompt, ...rest] = request.messages;
  if (attachments.length === 0 || prompt?.role !== 'user') return request;
  return { ...request, messages: [{ ...prompt, parts: [...prompt.parts, ...attachments] }, ...rest] };
}

export interface ModelVerdict<Value> extends Verdict {
  answer?: Json;
  /** Set once the answer fits the schema, even if a validator then refuses it. */
  value?: Value;
  repairs?: string[];
  fingerprint?: string;
  rating?: Rating;
  escalation?: Escalation;
  flags?: readonly Issue[];
  /** What the validators threw. */
  errors: readonly unknown[];
}

/**
 * Reads the answer out of a reply, then checks it by the schema and the validators. It never throws. `earlier` are the
 * verdicts on the round's earlier attempts.
 */
export async function judgeReply<Value, Context extends { input: Row }>(
  task: ModelTask<Value>,
  reply: ModelReply,
  context: Context,
  validators: Validators<Value, Context>,
  earlier: readonly { answer?: Json }[],
): Promise<ModelVerdict<Value>> {
  if (reply.cause === 'context_overflow')
    return { ...unsentVerdict({ code: reply.cause, message: reply.detail ?? '' }), errors: [] };
  if (reply.finish === 'declined') {
    const message = `${reply.model} declined to answer${reply.detail ? `: ${reply.detail}` : '.'}`;
    return { ...retryVerdict([{ rule: 'refusal', path: [], message }]), errors: [] };
  }
  const before = earlier.findLast(({ answer }) => answer !== undefined)?.answer;
  const patched = reply.patchOf && { fields: reply.patchOf, before };
  const verdict = await judgeAnswer(task, reply, context, validators, patched);
  // Log probabilities are read off one reply, which must hold the whole answer.
  return task.repair === 'fields' && !usesLogprobs(task)
    ? askingForPatch(verdict, schemaOf(task).json, patched)
    : verdict;
}

async function judgeAnswer<Value, Context extends { input: Row }>(
  task: ModelTask<Value>,
  reply: ModelReply,
  context: Context,
  validators: Validators<Value, Context>,
  patched: Patched | undefined,
): Promise<ModelVerdict<Value>> {
  try {
    const readBy = <T>(checker: Checker<T>): Promise<Reading<T>> =>
      readAnswer(reply, checker, toolOf(task)?.name, context.input);
    const reading = await (patched ? readPatched(readBy, patched, schemaOf(task)) : readBy(schemaOf(task)));
    const { answer, repairs } = reading;
    const read = {
      answer,
      ...(repairs.length > 0 && { repairs }),
      fingerprint: shortHash(answer === undefined ? replyText({ kind: 'model', ...reply }) : canonicalJson(answer)),
    };
    if ('issues' in reading) return { ...retryVerdict(reading.issues, answer), ...read, errors: [] };

    // Validators get a value of their own to keep the answer, as it was read, safe from them.
    read.answer = structuredClone(answer);
    const value = reading.value as Value;
    const input = await rowForValidators(task, context.input);
    const thrown = await runValidators(validators, value, { ...context, input });
    return { ...verdictOf(thrown, answer), ...read, value, errors: thrown.map(({ error }) => error) };
  } catch (error) {
    return { ...verdictOf([{ rule: 'schema', error }]), errors: [error] };
  }
}

/** The verdict on a request that a model could not take, such as one too long for its window. */
export function unsentVerdict({ code, message }: { code: string; message: string }): Verdict {
  const issue: Issue = { rule: code, path: [], message };
  return { kind: 'retry', issues: [issue] };
}

/** A tool call must be answered, so there the feedback is the call's result. */
function turnsOf({ reply, feedback }: Correction): Message[] {
  const results = toolCallsOf(reply.parts).map(({ id, name }) => ({ id, name, text: feedback, isError: true }));
  return [
    { role: 'assistant', parts: reply.parts, model: reply.model },
    results.length > 0 ? { role: 'tool', results } : { role: 'user', parts: [{ type: 'text', text: feedback }] },
  ];
}

function schemaOf(task: Task): Schema {
  return compileTask(task).schema as Schema;
}

function toolOf({ tool }: Pick<ModelTask, 'tool'>): { name: string; description?: string } | undefined {
  return typeof tool === 'string' ? { name: tool } : tool;
}

function pricesOf({ prices }: ModelTask, id: string): Prices | undefined {
  return typeof prices?.input === 'number' ? (prices as Prices) : (prices as Record<string, Prices> | undefined)?.[id];
}
