import { ProviderFault } from '../core/fault.js';
import type { Row } from '../core/item.js';
import { NotNow } from '../core/not-now.js';
import type { Caller } from './calls/caller.js';
import type { BareContext } from './calls/guarded.js';
import type { Ask, StageTask } from './definition.js';
import { withColumnAliases } from './prompt.js';
import type { Invoked } from './stages.js';

/** What a task's own `invoke` is given first. */
export async function firstRequest(caller: Caller, task: StageTask, row: Row): Promise<unknown> {
  const { request = row } = task;
  if (typeof request !== 'function') return structuredClone(request);
  return caller.run(task, 'request', () => request(withColumnAliases(row)));
}

/** Runs a task's own `invoke`, and says whether it used `ask`. A provider's fault and `NotNow` pass through. */
export async function runInvoke(
  caller: Caller,
  task: StageTask,
  request: unknown,
  context: BareContext,
): Promise<Invoked<unknown> & { pipeline?: true }> {
  const used: { pipeline?: true } = {};
  try {
    const reply = await caller.runOnce(task, 'invoke', (helpers) => {
      const ask: Ask = (...question) => {
        used.pipeline = true;
        return helpers.ask(...question);
      };
      return task.invoke(request, { ...context, ...helpers, ask });
    });
    return { reply, ...used };
  } catch (error) {
    if (error instanceof ProviderFault || error instanceof NotNow) throw error;
    return { error, ...used };
  }
}
