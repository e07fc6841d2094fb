import { UsageError } from '../src/core/errors.js';
import type { Row } from '../src/core/item.js';
import { NotNow } from '../src/core/not-now.js';
import type { Reply } from '../src/core/reply.js';
import { withOcr } from '../src/jobs/calls/ocr.js';
import { summarizeReply } from '../src/jobs/summaries.js';
import { attemptCallKey, type StoredAttempt } from '../src/ledger/calls/attempts.js';
import { type Answer, type InvokeRequest, passOf, type ReplySummary, type Scope } from '../src/protocol/activities.js';
import { makeAttempt } from '../src/task/attempt.js';
import { type Correction, correctionOf } from '../src/task/model-task.js';
import { finishedStep, type Step } from './runtime/running-steps.js';
import type { Runtime } from './runtime/runtime.js';
import type { Activity } from './support/activity.js';
import { answerGroup, startGroup, type Work } from './support/group.js';

/** Gets each attempt's reply: from the ledger if it is there, or else through the gate. */
export async function invoke(
  activity: Activity,
  scope: Scope,
  requests: InvokeRequest[],
): Promise<Answer<ReplySummary>[]> {
  return answerGroup(activity, scope, await startInvoking(activity.runtime, scope, requests));
}

export async function startInvoking(
  runtime: Runtime,
  scope: Scope,
  requests: InvokeRequest[],
): Promise<Step<Answer<ReplySummary>>[]> {
  const { keptRows, invocations: running } = runtime;
  // A lane asks again for the calls that were still in flight, and many have ended by then.
  const kept = requests.map((request) => keptRows.replyTo(scope.job, request));
  const others = requests.filter((_, at) => !kept[at]);
  const steps = await startGroup({ runtime, running, scope }, others, async (work, request) => {
    const input = work.recorded ? work.input : await inputFor(runtime, work);
    const reply = summarizeReply(work.recorded?.reply ?? (await call({ ...work, input }, request)));
    if (passOf(scope) === 'bulk') keptRows.keep(scope.job, request, { item: work.item, input, reply });
    return reply;
  });
  return kept.map((reply) => (reply ? finishedStep(reply) : (steps.shift() as Step<Answer<ReplySummary>>)));
}

/** A round's attempts all see one text, so OCR comes before the first. */
async function inputFor({ ledger }: Runtime, { gate, item, key, attempts, input, caller }: Work): Promise<Row> {
  const isFirst = !attempts.some(({ round }) => round === key.round);
  return isFirst ? withOcr(ledger, gate.taskFor(item), item, input, caller.store.signal) : input;
}

/** Makes an attempt at the conversation that the workflow named, filled in from the ledger. */
async function call(work: Work, step: InvokeRequest): Promise<Reply> {
  const { gate, item, key, attempts } = work;
  const task = gate.taskFor(item);
  const label = { key: attemptCallKey(key), purpose: 'attempt', taskName: task.name } as const;
  const correctionsIn = (isWanted: (attempt: StoredAttempt) => boolean): Correction[] =>
    attempts.filter(isWanted).flatMap(({ reply, judgement }) => correctionOf(reply, judgement));

  return makeAttempt(task, label, {
    step,
    ordinal: attempts.length + 1,
    corrections: correctionsIn(({ round, number }) => round === key.round && step.corrections.includes(number)),
    // A hint is about what the reviewer saw, so the model is shown that answer too.
    reviewed: correctionsIn(({ round }) => round < key.round && round >= item.firstRound).at(-1),
    // A round's later attempts only add the replies and feedback that are on record, unless the task has changed.
    keepsPrompt: !attempts.some(({ round, askedBy }) => round === key.round && askedBy === gate.version),
    ...work,
  }).catch((error) => {
    throw item.overrides ? withModelAdvice(error, work) : error;
  });
}

/** A retry may have named a model that no worker can call, and resuming the job does not change that model. */
function withModelAdvice(error: unknown, { job: { name } }: Work): unknown {
  if (!(error instanceof NotNow && error.cause instanceof UsageError)) return error;
  const advice = `To name another model, run "amends cancel ${name}", then "amends retry ${name} --status cancelled --model …".`;
  return new NotNow('blocked', new UsageError(`${error.message} ${advice}`));
}
