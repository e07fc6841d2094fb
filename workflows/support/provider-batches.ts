import { condition, setHandler } from '@temporalio/workflow';
import type { Scope } from '../../src/protocol/activities.js';
import { rolloverSignal } from '../../src/protocol/workflows.js';
import { activities } from './activities.js';
import { historyIsLong } from './rollover.js';

/** Sends the calls that the lanes have queued, and polls on a timer until there is work for the lanes again. */
export async function awaitProviderBatches(scope: Scope): Promise<void> {
  // A worker that joins the pass asks for a look at once, as the last may have been left with one that died.
  let lookNow = false;
  setHandler(rolloverSignal, () => {
    lookNow = true;
  });
  for (let afterLanes = true; afterLanes || !historyIsLong(); afterLanes = false) {
    lookNow = false;
    const step = activities['amends.advanceBatches'](scope, afterLanes);
    const waitMs = await Promise.race([step, condition(() => lookNow).then(() => 0)]);
    if (waitMs === null) return;
    if (waitMs > 0) await condition(() => lookNow, waitMs);
  }
}
