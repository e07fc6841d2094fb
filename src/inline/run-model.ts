import type { ModelReply, ModelRequest } from '../core/conversation.js';
import { ProviderFault } from '../core/fault.js';
import { type Attempt, runLoop } from '../core/loop.js';
import { mayRetry, nextStep } from '../core/policy.js';
import type { Dispatcher } from '../models/dispatch.js';
import { estimateInputTokens, type Model } from '../models/model.js';
import { unlessAborted } from '../resilience/wait.js';
import type { ModelTask } from '../task/definition.js';
import {
  buildRequest,
  type Correction,
  judgeReply,
  type ModelVerdict,
  resolveRoutes,
  unsentVerdict,
} from '../task/model-task.js';
import { policyOf } from '../task/settings.js';
import { Budget } from './budget.js';
import { Journal, type RowRunner } from './result.js';

/** A reply, or the fault of a request that the model would not take. */
type Answered = ModelReply | { finish: 'none'; fault: ProviderFault };

export function modelRunner(task: ModelTask, dispatcher: Dispatcher): RowRunner {
  const policy = policyOf(task);
  const budget = new Budget(task.budget, 'job');
  let resolving: Promise<Model[][]> | undefined;

  return async (row, controls) => {
    const { signal } = controls;
    resolving ??= resolveRoutes(task).catch((error: unknown) => {
      // A missing key may have been set by the time of the next run.
      resolving = undefined;
      throw error;
    });
    const routes = await resolving;
    const itemBudget = new Budget(task.itemBudget, 'item');
    const journal = new Journal<ModelRequest, ModelReply, unknown>(controls);

    async function invoke(request: ModelRequest, history: History): Promise<Answered> {
      const send = (model: Model): Promise<ModelReply> => {
        const worstCaseUsd = (task.budget ?? task.itemBudget) === undefined ? 0 : (model.worstCaseUsd(request) ?? 0);
        return itemBudget.spend(worstCaseUsd, () => budget.spend(worstCaseUsd, () => model.generate(request, signal)));
      };
      const tokens = task.tokensPerMinute && estimateInputTokens(request) + request.maxOutputTokens;
      try {
        return await dispatcher.dispatch(routes[nextStep(history, policy).model] ?? [], send, { tokens, signal });
      } catch (error) {
        if (error instanceof ProviderFault && error.scope === 'item') return { finish: 'none', fault: error };
        throw error;
      }
    }

    async function validate(reply: Answered): Promise<ModelVerdict<unknown>> {
      if (reply.finish === 'none') return { ...unsentVerdict(reply.fault), errors: [reply.fault] };
      return judgeReply(task, reply, { input: row, attempt: journal.entries.length + 1, history: journal.entries });
    }

    const requestAfter = (history: History): Promise<ModelRequest> =>
      buildRequest(task, row, { step: nextStep(history, policy), corrections: history.flatMap(correctionOf) });

    const state = { request: await requestAfter([]), history: [] };
    const { verdict } = await runLoop<ModelRequest, Answered, ModelVerdict<unknown>>(state, {
      invoke: (request, history) => unlessAborted(() => invoke(request, history), signal),
      validate: (reply) => unlessAborted(() => validate(reply), signal),
      applyFeedback: (_request, history) => requestAfter(history),
      mayRetry: (history) => mayRetry(history, policy),
      observe({ reply, verdict }) {
        const output = 'value' in verdict ? verdict.value : verdict.answer;
        return journal.record(verdict, {
          request: state.request,
          ...(reply.finish !== 'none' && { reply }),
          ...(output !== undefined && { output }),
        });
      },
    });
    return journal.conclude(verdict);
  };
}

type History = readonly Attempt<Answered, ModelVerdict<unknown>>[];

/** A refusal is nothing to correct: the next model starts without it. */
function correctionOf({ reply, verdict }: History[number]): Correction[] {
  if (reply.finish === 'none' || reply.finish === 'declined' || verdict.feedback === undefined) return [];
  return [{ reply, feedback: verdict.feedback }];
}
