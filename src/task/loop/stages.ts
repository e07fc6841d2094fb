import { runLoop } from '../../core/loop.js';
import { unlessAborted } from '../../resilience/wait.js';
import type { Schema } from '../schema.js';
import {
  type Invoked,
  invokeStage,
  judgeStage,
  nextRequest,
  type StageContext,
  type Stages,
  type StageVerdict,
} from '../stages.js';
import { History, type RunAttempt, type RunControls, type RunResult } from './history.js';

/** The second argument of `invoke`, `extract` and each validator. */
export type RunContext = StageContext<RunAttempt>;

/** All of a run but its request. */
export interface RunnerOptions<Request, Reply, Output = Reply, Context = RunContext>
  extends Stages<Request, Reply, Output, Context>,
    RunControls<NoInfer<RunAttempt<Request, Reply, Output>>> {
  /** Calls of `invoke`, the first included. Default: 3. */
  maxAttempts?: number;
}

/** `widen` adds to the context whatever else the stages expect there. */
export async function runStages<Request, Reply, Output, Context>(
  first: Request,
  widen: (context: RunContext) => Context,
  options: RunnerOptions<Request, Reply, Output, Context> & { schema?: Schema | undefined },
): Promise<RunResult<Output, RunAttempt<Request, Reply, Output>>> {
  const { maxAttempts = 3, signal } = options;
  const state = { request: first, history: [] };
  const history = new History<Request, Reply, Output>(options);
  const context = (): Context =>
    widen({
      attempt: history.entries.length + 1,
      lastFailure: history.entries.at(-1)?.failure,
      history: history.entries,
      ...(signal && { signal }),
    });

  const { verdict } = await runLoop<Request, Invoked<Reply>, StageVerdict<Output>>(state, {
    invoke: (request) => unlessAborted(() => invokeStage(options, request, context()), signal),
    validate: (invoked) => unlessAborted(() => judgeStage(options, invoked, context(), options.schema), signal),
    applyFeedback: (request, attempts) =>
      unlessAborted(() => nextRequest(options, attempts.at(-1)?.verdict ?? { errors: [] }, request), signal),
    mayRetry: (attempts) => attempts.length < maxAttempts,
    observe: ({ reply, verdict }) =>
      history.record(verdict, {
        request: state.request,
        ...('reply' in reply && reply),
        ...('output' in verdict && { output: verdict.output }),
      }),
  });
  return history.conclude(verdict);
}
