import type { ModelRequest, PromptPart } from '../src/core/conversation.js';
import { UsageError } from '../src/core/errors.js';
import { Failure } from '../src/core/failures.js';
import { ProviderFault } from '../src/core/fault.js';
import { fileOf } from '../src/core/item.js';
import { assertJson, type Json } from '../src/core/json.js';
import type { Reply } from '../src/core/reply.js';
import type { StoredAttempt } from '../src/ledger/attempts.js';
import { readFile } from '../src/ledger/items.js';
import { classify } from '../src/models/classify.js';
import { estimateInputTokens, type Model } from '../src/models/model.js';
import type { InvokeRequest } from '../src/protocol/activities.js';
import { isSession, type ModelTask, type StageTask } from '../src/task/definition.js';
import { contextOf, judgeInvoked, taskError } from '../src/task/judge.js';
import { buildRequest, type Correction, withAttachments } from '../src/task/model-task.js';
import { forgivingRow } from '../src/task/prompt.js';
import { invokeStage, matchesRetryOn, nextRequest } from '../src/task/stages.js';
import type { Work } from './batch.js';
import type { Call } from './call.js';
import { TaskThrew } from './runner.js';
import { stepRequest } from './session-steps.js';

/** The call of a model, with the conversation that the workflow named filled in from the ledger. */
export async function modelCall(work: Work, task: ModelTask, step: InvokeRequest): Promise<Call> {
  const { runner, item, attempts } = work;
  // A worker takes lanes only if it can call the job's own models, but a retry may have named another. An item's own
  // workflow may have come to a review page's worker, and is left for one that has the key.
  const routes = await runner.routes(item.overrides).catch((error) => {
    if (work.lone || !(error instanceof UsageError)) throw error;
    const { name } = work.job;
    const wayOut = `To name another model, run "amends cancel ${name}", then "amends retry ${name} --status cancelled --model …".`;
    throw new ProviderFault(`${error.message} ${wayOut}`, { scope: 'job', code: 'bad_setting' });
  });
  const request = await (isSession(task) ? stepRequest(work, task, step) : itemRequest(work, task, step));
  request.origin = { id: item.id, attempt: attempts.length + 1 };
  // Four calls wait for each one in flight, so a scan is not kept in memory while its call waits.
  const whole = async (): Promise<ModelRequest> => withAttachments(request, await attachmentsOf(work));
  return {
    routes: (routes[Math.min(step.model, routes.length - 1)] as Model[]).map((model) => ({
      id: model.id,
      address: model.address,
      simulated: model.simulated,
      warmsCache: model.warmsCache,
      async prepare() {
        const ready = await whole();
        return {
          worstCaseUsd: () => model.worstCaseUsd(ready) ?? Number.POSITIVE_INFINITY,
          send: async () => ({ kind: 'model', ...(await model.generate(ready)) }),
        };
      },
    })),
    tokens: task.tokensPerMinute && estimateInputTokens(await whole()) + request.maxOutputTokens,
    itemBudgetUsd: task.itemBudget,
  };
}

async function itemRequest(work: Work, task: ModelTask, step: InvokeRequest): Promise<ModelRequest> {
  const { item, key, attempts } = work;
  const corrections = attempts
    .filter(({ round, number }) => round === key.round && step.corrections.includes(number))
    .flatMap(correctionOf);
  // A hint is about what the reviewer saw, so the model is shown that answer too.
  const reviewed = attempts
    .filter(({ round }) => round < key.round && round >= item.firstRound)
    .flatMap(correctionOf)
    .at(-1);
  const hint = item.hint === null ? undefined : { text: item.hint, about: reviewed };

  return buildRequest(task, work.input, { step, corrections, hint }).catch((error) => {
    throw new TaskThrew('prompt', error);
  });
}

/** The call of a task's own `invoke`. A provider's error that it lets through is treated like any other. */
export async function stageCall(work: Work, task: StageTask): Promise<Call> {
  const last = work.earlier.findLast((judgement) => judgement.nextRequest !== undefined);
  const request = last ? (last.nextRequest as Json) : await firstRequest(work, task);

  async function send(): Promise<Reply> {
    const invoked = await invokeStage(task, structuredClone(request), contextOf(work));
    if ('error' in invoked) {
      const { error } = invoked;
      const fault = error instanceof Failure || matchesRetryOn(error, task.retryOn) ? undefined : classify(error);
      if (fault) throw fault;
      const judgement = await judgeInvoked(task, request, invoked, work);
      return { kind: 'none', judgement, spendsAttempt: judgement.kind !== 'task_error' };
    }
    try {
      assertJson(invoked.reply, 'reply');
      return { kind: 'stage', request, reply: invoked.reply };
    } catch (error) {
      return { kind: 'none', judgement: taskError('invoke', error), spendsAttempt: true };
    }
  }
  return { routes: [{ id: task.name, prepare: async () => ({ worstCaseUsd: () => 0, send }) }] };
}

async function firstRequest({ input, item }: Work, task: StageTask): Promise<Json> {
  try {
    const { request = input } = task;
    let first: unknown = typeof request === 'function' ? await request(forgivingRow(input)) : request;
    if (item.hint !== null)
      first = await nextRequest(task, { errors: [], feedback: item.hint }, structuredClone(first));
    assertJson(first, 'request');
    return first;
  } catch (error) {
    throw new TaskThrew('request', error);
  }
}

function correctionOf({ reply, judgement }: StoredAttempt): Correction[] {
  if (reply.kind !== 'model' || reply.finish === 'declined') return [];
  return [{ reply, feedback: judgement?.feedback ?? '' }];
}

async function attachmentsOf({ runtime, job, input }: Work): Promise<PromptPart[]> {
  const file = fileOf(input);
  const data = file && (await readFile(runtime.ledger.read, job.key, file.sha256));
  return file && data ? [{ type: 'file', mediaType: file.mediaType, name: file.name, data }] : [];
}
