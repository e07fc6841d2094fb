import { ApplicationFailure, Context } from '@temporalio/activity';
import { UsageError } from '../src/core/errors.js';
import { messageOf } from '../src/core/text.js';
import type { Activities } from '../src/protocol/activities.js';
import { admit } from './admit.js';
import { advanceBatches } from './advance-batches.js';
import { close } from './close.js';
import { decide, decideAll } from './decide.js';
import { expire } from './expire.js';
import { invoke } from './invoke.js';
import { nextItems } from './next-items.js';
import { nextTurn } from './next-turn.js';
import { planPass } from './plan-pass.js';
import { runTool } from './run-tool.js';
import type { Runtime } from './runtime/runtime.js';
import { settle } from './settle.js';
import type { Activity } from './support/activity.js';
import { syncItem } from './sync-item.js';
import { validate } from './validate.js';
import { validateAlone } from './validate-alone.js';

const HEARTBEAT_MS = 2000;
const HAND_OVER_MS = { step: 100, most: 5000 };

/** This worker lacks a task, its version or a key. Others on the queue may not, so Temporal is to try again soon. */
function leaveToAnotherWorker({ message }: UsageError, { info }: Context): ApplicationFailure {
  const nextRetryDelay = Math.min(info.attempt * HAND_OVER_MS.step, HAND_OVER_MS.most);
  return ApplicationFailure.create({ message, type: 'NotOnThisWorker', nextRetryDelay });
}

/** The activities, bound to a worker's runtime. */
export function activitiesOf(getRuntime: () => Runtime | Promise<Runtime>): Activities {
  const bind =
    <Args extends unknown[], Result>(run: (activity: Activity, ...args: Args) => Promise<Result>) =>
    async (...args: Args): Promise<Result> => {
      const context = Context.current();
      const runtime = await getRuntime();
      const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        return await run({ runtime, context }, ...args);
      } catch (error) {
        if (!(error instanceof ApplicationFailure && error.nonRetryable))
          runtime.emit({ type: 'warning', message: `${messageOf(error).replace(/\.?$/, '.')} Trying again.` });
        throw error instanceof UsageError ? leaveToAnotherWorker(error, context) : error;
      } finally {
        clearInterval(heartbeats);
      }
    };

  return {
    'amends.planPass': bind(planPass),
    'amends.nextItems': bind(nextItems),
    'amends.invoke': bind(invoke),
    'amends.validate': bind((activity, ...step) =>
      (activity.context.info.workflowType === 'item' ? validateAlone : validate)(activity, ...step),
    ),
    'amends.settle': bind(settle),
    'amends.advanceBatches': bind(advanceBatches),
    'amends.admit': bind(admit),
    'amends.syncItem': bind(syncItem),
    'amends.decide': bind(decide),
    'amends.decideAll': bind(decideAll),
    'amends.close': bind(close),
    'amends.expire': bind(expire),
    'amends.nextTurn': bind(nextTurn),
    'amends.runTool': bind(runTool),
  };
}
