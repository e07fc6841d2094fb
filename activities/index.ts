import { ApplicationFailure, heartbeat } from '@temporalio/activity';
import { messageOf } from '../src/core/text.js';
import type { Activities } from '../src/protocol/activities.js';
import { close, decide, expire } from './decide.js';
import { invoke } from './invoke.js';
import { admit, syncItem } from './item.js';
import { notify } from './notify.js';
import { nextItems, planPass } from './pass.js';
import type { Runtime } from './runtime.js';
import { runTool } from './session-steps.js';
import { nextTurn } from './session-turns.js';
import { settle } from './settle.js';
import { validate } from './validate.js';

const HEARTBEAT_MS = 2000;

/** The activities, bound to a worker's runtime. */
export function activitiesOf(getRuntime: () => Runtime | Promise<Runtime>): Activities {
  const bind =
    <Args extends unknown[], Result>(activity: (runtime: Runtime, ...args: Args) => Promise<Result>) =>
    async (...args: Args): Promise<Result> => {
      const runtime = await getRuntime();
      const beating = setInterval(heartbeat, HEARTBEAT_MS);
      try {
        return await activity(runtime, ...args);
      } catch (error) {
        if (!(error instanceof ApplicationFailure && error.nonRetryable))
          runtime.emit({ type: 'warning', message: `${messageOf(error).replace(/\.?$/, '.')} Trying again.` });
        throw error;
      } finally {
        clearInterval(beating);
      }
    };

  return {
    'amends.planPass': bind(planPass),
    'amends.nextItems': bind(nextItems),
    'amends.invoke': bind(invoke),
    'amends.validate': bind(validate),
    'amends.settle': bind(settle),
    'amends.admit': bind(admit),
    'amends.syncItem': bind(syncItem),
    'amends.decide': bind(decide),
    'amends.close': bind(close),
    'amends.expire': bind(expire),
    'amends.nextTurn': bind(nextTurn),
    'amends.runTool': bind(runTool),
    'amends.notify': bind(notify),
  };
}
