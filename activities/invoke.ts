import { type ModelRequest, sentPrompt } from '../src/core/conversation.js';
import { UsageError } from '../src/core/errors.js';
import type { Json } from '../src/core/json.js';
import { NotNow } from '../src/core/not-now.js';
import type { Reply } from '../src/core/reply.js';
import { summarizeReply } from '../src/jobs/summaries.js';
import { attemptCallKey } from '../src/ledger/attempts.js';
import type { Answer, InvokeRequest, ReplySummary, Scope } from '../src/protocol/activities.js';
import { isModelTask, isSession, type ModelTask } from '../src/task/definition.js';
import { replyOfInvoke, requestOfInvoke, taskError } from '../src/task/judge.js';
import { buildRequest, correctionOf } from '../src/task/model-task.js';
import { askInParts, type Round } from '../src/task/parts/ask-parts.js';
import type { Runtime } from './runtime/runtime.js';
import { runBatch, type Work } from './support/batch.js';
import { stepRequest } from './support/session-steps.js';

/** Gets each attempt's reply: from the ledger if it is there, or else through the gate. */
export function invoke(runtime: Runtime, scope: Scope, requests: InvokeRequest[]): Promise<Answer<ReplySummary>[]> {
  return runBatch({ runtime, running: runtime.invocations, scope }, requests, async (work, request) =>
    summarizeReply(work.recorded?.reply ?? (await call(work, request))),
  );
}

async function call(work: Work, step: InvokeRequest): Promise<Reply> {
  const { caller, gate, item, input: row, attempts } = work;
  const task = gate.taskFor(item);
  const label = { key: attemptCallKey(work.key), purpose: 'attempt', taskName: task.name } as const;

  let request: ModelRequest | Json;
  try {
    const inParts = isModelTask(task) && task.split && (await askInParts(caller, task, label, row, roundOf(work)));
    if (inParts) return inParts;
    request = await (isModelTask(task) ? modelRequest(work, task, step) : requestOfInvoke(task, work, item.hint));
  } catch (error) {
    // The task's code threw, so there is nothing to send.
    const thrower = isSession(task) ? 'instructions' : isModelTask(task) ? 'prompt' : 'request';
    const reply = { kind: 'none', judgement: taskError(thrower, error), spendsAttempt: false } as const;
    return caller.store.record({ ...label, pool: '' }, reply);
  }
  if (!isModelTask(task)) return caller.callStage(task, label, () => replyOfInvoke(task, request as Json, work));
  const modelCall = { request: request as ModelRequest, model: step.model, row, attempt: attempts.length + 1 };
  // A round's later attempts only add the replies and feedback that are on record, unless the task has changed.
  const isNew = !attempts.some(({ round, askedBy }) => round === work.key.round && askedBy === gate.version);
  const prompt = isNew && !isSession(task) ? sentPrompt(modelCall.request) : undefined;
  return caller.callModel(task, { prompt, ...label }, modelCall).catch((error) => {
    throw item.overrides ? withModelAdvice(error, work) : error;
  });
}

function roundOf({ attempts, key, item }: Work): Round {
  const earlier = attempts.flatMap(({ round, number, reply, judgement: verdict }) =>
    round === key.round && number < key.number && verdict ? { reply, verdict } : [],
  );
  return { earlier, hint: item.hint };
}

/** The conversation that the workflow named, filled in from the ledger. */
function modelRequest(work: Work, task: ModelTask, step: InvokeRequest): Promise<ModelRequest> {
  if (isSession(task)) return stepRequest(work, task, step);
  const { caller, item, key, attempts } = work;
  const corrections = attempts
    .filter(({ round, number }) => round === key.round && step.corrections.includes(number))
    .flatMap(({ reply, judgement }) => correctionOf(reply, judgement));
  // A hint is about what the reviewer saw, so the model is shown that answer too.
  const reviewed = attempts
    .filter(({ round }) => round < key.round && round >= item.firstRound)
    .flatMap(({ reply, judgement }) => correctionOf(reply, judgement))
    .at(-1);
  const hint = item.hint === null ? undefined : { text: item.hint, about: reviewed };
  const build = (): Promise<ModelRequest> => buildRequest(task, work.input, { step, corrections, hint });
  return typeof task.prompt === 'string' ? build() : caller.run(task, 'prompt', build);
}

/** A retry may have named a model that no worker can call, and resuming the job does not change that model. */
function withModelAdvice(error: unknown, { job: { name } }: Work): unknown {
  if (!(error instanceof NotNow && error.cause instanceof UsageError)) return error;
  const advice = `To name another model, run "amends cancel ${name}", then "amends retry ${name} --status cancelled --model …".`;
  return new NotNow('blocked', new UsageError(`${error.message} ${advice}`));
}
