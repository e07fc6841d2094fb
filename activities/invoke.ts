import { ProviderFault } from '../src/core/fault.js';
import type { Reply } from '../src/core/reply.js';
import { summarizeReply } from '../src/jobs/summaries.js';
import type { Answer, InvokeRequest, ReplySummary, Scope } from '../src/protocol/activities.js';
import { isModelTask } from '../src/task/definition.js';
import { taskError } from '../src/task/judge.js';
import { unsentVerdict } from '../src/task/model-task.js';
import { runBatch, type Work } from './batch.js';
import { type Call, makeCall, record } from './call.js';
import { modelCall, stageCall } from './requests.js';
import { Halt, TaskThrew } from './runner.js';
import type { Runtime } from './runtime.js';

/** Gets each attempt's reply: from the ledger if it is there, or else from the model, by way of the ledger. */
export function invoke(runtime: Runtime, scope: Scope, requests: InvokeRequest[]): Promise<Answer<ReplySummary>[]> {
  return runBatch({ runtime, flights: runtime.calls, scope }, requests, async (work, request) => {
    try {
      return summarizeReply(work.recorded?.reply ?? (await obtainReply(work, request)));
    } catch (error) {
      if (error instanceof Halt) return error.answer;
      throw error;
    }
  });
}

async function obtainReply(work: Work, request: InvokeRequest): Promise<Reply> {
  const { task } = work.runner;
  try {
    const call: Call = isModelTask(task) ? await modelCall(work, task, request) : await stageCall(work, task);
    return await makeCall(work, call);
  } catch (error) {
    if (error instanceof TaskThrew)
      return record(work, { kind: 'none', judgement: taskError(error.thrower, error.cause), spendsAttempt: false });
    if (!(error instanceof ProviderFault)) throw error;
    if (error.scope === 'item')
      return record(work, { kind: 'none', judgement: unsentVerdict(error), spendsAttempt: false });
    await work.runtime.pause(work.job, { code: error.code, message: error.message });
    throw new Halt('stopped');
  }
}
