import { randomUUID } from 'node:crypto';
import { UsageError } from '../core/errors.js';
import type { Row } from '../core/item.js';
import { classify } from '../models/classify.js';
import { Dispatcher } from '../models/dispatch.js';
import { compileTask } from '../task/define.js';
import { type DurableStageContext, isModelTask, isSession, type StageTask, type Task } from '../task/definition.js';
import { protectionOf } from '../task/model-task.js';
import { forgivingRow } from '../task/prompt.js';
import { matchesRetryOn } from '../task/stages.js';
import type { RowRunner, RunAttempt, RunControls, RunResult } from './result.js';
import { modelRunner } from './run-model.js';
import { type RunContext, runStages } from './run-stages.js';

export type TaskResult<Value> =
  | (RunResult<Value> & { readonly defaulted: false })
  | {
      readonly exhausted: true;
      /** The output is the task's default, which no model gave. */
      readonly defaulted: true;
      readonly output: Value | string | null;
      readonly history: readonly RunAttempt[];
    };

/** All runs of a task in this process share its limits, its breaker and its budget. */
const runners = new WeakMap<Task, RowRunner>();

export async function runTask(task: Task, row: object, controls: RunControls): Promise<TaskResult<unknown>> {
  let runner = runners.get(task);
  if (!runner) {
    compileTask(task);
    if (isSession(task))
      throw new UsageError(
        `"${task.name}" is a session, which needs a worker: start({ tasks }), then client.session(name, id).`,
      );
    const dispatcher = new Dispatcher(protectionOf(task));
    runner = isModelTask(task) ? modelRunner(task, dispatcher) : stageRunner(task, dispatcher);
    runners.set(task, runner);
  }
  const result = await runner(row as Row, controls);
  const { onExhausted } = task;
  return result.exhausted && typeof onExhausted === 'object'
    ? { ...result, output: structuredClone(onExhausted.default), defaulted: true }
    : { ...result, defaulted: false };
}

function stageRunner(task: StageTask, dispatcher: Dispatcher): RowRunner {
  const { schema } = compileTask(task);
  const { request, extract, validators, applyFeedback, retryOn, maxAttempts } = task;

  return async (row, controls) => {
    const input = forgivingRow(row);
    const key = randomUUID();
    const widen = (context: RunContext): DurableStageContext => ({
      ...context,
      input,
      idempotencyKey: `${key}-${context.attempt}`,
    });
    const send = async (next: unknown, context: DurableStageContext): Promise<unknown> => {
      try {
        return await task.invoke(next, context);
      } catch (error) {
        const fault = matchesRetryOn(error, retryOn) ? undefined : classify(error);
        throw fault && fault.scope !== 'item' ? fault : error;
      }
    };
    const first = typeof request === 'function' ? await request(input) : structuredClone(request ?? row);

    return runStages<unknown, unknown, unknown, DurableStageContext>(first, widen, {
      ...controls,
      invoke: (next, context) => dispatcher.dispatch([{ id: task.name }], () => send(next, context), controls),
      extract,
      schema,
      validators,
      applyFeedback,
      retryOn,
      maxAttempts,
    });
  };
}
