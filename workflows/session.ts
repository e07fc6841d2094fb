import {
  CancellationScope,
  continueAsNew,
  executeChild,
  isCancellation,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { SessionAddress } from '../src/protocol/activities.js';
import { syncSignal } from '../src/protocol/workflows.js';
import type { item } from './item.js';
import { activities } from './support/activities.js';
import { historyIsLong } from './support/rollover.js';

/** For a turn whose workflow was ended, or started again, from outside. */
const LOOK_AGAIN = '5 seconds';

/**
 * Takes one session's turns in order, each as an `item`, and ends when none is left. The turns, the state and the
 * conversation are in the ledger, so the next turn may come after Temporal has forgotten this workflow.
 */
export async function session(address: SessionAddress): Promise<void> {
  let sent = false;
  setHandler(syncSignal, () => {
    sent = true;
  });

  for (;;) {
    sent = false;
    const turn = await activities['amends.nextTurn'](address);
    if (!turn && !sent) return;
    if (turn) {
      await executeChild<typeof item>('item', {
        workflowId: `${workflowInfo().workflowId}/turn/${turn.number}`,
        args: [{ task: address.name, id: turn.itemId, input: {} }],
        workflowTaskTimeout: '4 seconds',
      }).catch(async (error) => {
        if (CancellationScope.current().consideredCancelled) throw error;
        if (!isCancellation(error)) await sleep(LOOK_AGAIN);
      });
    }
    if (historyIsLong()) await continueAsNew<typeof session>(address);
  }
}
