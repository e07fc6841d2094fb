import {
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  patched,
  setHandler,
  uuid4,
} from '@temporalio/workflow';
import { type Decision, type DecisionOutcome, parseDecision } from '../src/core/decision.js';
import { isRecord } from '../src/core/json.js';
import type { ItemAddress, ItemResult, ItemState, NewItem } from '../src/protocol/activities.js';
import { conversationQuery, decideSignal, decideUpdate, type OpenItem, syncSignal } from '../src/protocol/workflows.js';
import { activities } from './activities.js';
import { historyIsLong } from './rollover.js';
import { conversationOf, durableRounds } from './round.js';
import { ignoringMalformed } from './signals.js';

/** Resuming a job wakes its items. This is for the wake-up that never comes. */
const LOOK_AGAIN_WHEN_PAUSED = '5 minutes';

/**
 * One item's workflow: the loop, then the wait for a decision, for as many rounds as reviewers ask for.
 * Users start it with a task's name and a row. Amends starts it for an item of a job that needs review.
 */
export async function item(input: NewItem | ItemAddress): Promise<ItemResult> {
  let state: ItemState | undefined;
  let open: OpenItem | undefined;
  setHandler(conversationQuery, () => {
    if (!state || !open) return null;
    const { id, status, hint } = state;
    return { ...open.item, id, status, conversation: conversationOf(open.history, hint), attempts: open.history };
  });

  const isNew = !isRecord(input) || 'task' in input || !('seq' in input);
  const address = isNew ? await activities['amends.admit'](input as NewItem) : (input as ItemAddress);
  const rounds = durableRounds({ job: address.job });
  /** Whether the ledger has moved past `state`, and whether it is being read to catch up. */
  let outdated = true;
  let syncing = false;
  let asking = false;

  async function decide(decision: Decision): Promise<DecisionOutcome> {
    if (decision.revision === undefined) {
      const strict = patched('sync-before-deciding');
      // The ledger may hold a change that is still in line to be heard.
      if (strict && state?.status === 'in_review') outdated = true;
      // It must not wait a round out, or it would apply to an answer that nobody has seen.
      await condition(() => (strict && asking) || (!outdated && !syncing));
    }
    const outcome = await activities['amends.decide'](address, {
      ...decision,
      revision: decision.revision ?? state?.revision ?? 0,
      decisionId: decision.decisionId ?? uuid4(),
    });
    if (outcome.applied) outdated = true;
    return outcome;
  }

  setHandler(syncSignal, () => {
    outdated = true;
  });
  setHandler(decideUpdate, (sent) => decide(readDecision(sent)), {
    validator: (sent: unknown) => void readDecision(sent),
  });
  setHandler(
    decideSignal,
    ignoringMalformed((sent) => decide(readDecision(sent))),
  );

  async function sync(): Promise<[ItemState, OpenItem]> {
    const queued = state ? state.status === 'in_review' : !isNew;
    [outdated, syncing] = [false, true];
    const latest = await activities['amends.syncItem'](address, queued);
    if (!latest) throw ApplicationFailure.nonRetryable('The job of this item has been purged.', 'Purged');
    const { seq, revision, round, status, history } = latest;
    state = latest;
    open = { item: { seq, revision, round }, history: status === 'pending' ? [] : history };
    syncing = false;
    return [state, open];
  }

  async function askModel(current: OpenItem, { policy }: ItemState): Promise<void> {
    asking = true;
    const settlement = await rounds.run(current, policy);
    asking = false;
    if (!settlement) await condition(() => outdated, LOOK_AGAIN_WHEN_PAUSED);
    outdated = true;
    if (settlement) await rounds.settle(settlement);
  }

  async function awaitDecision({ deadline, revision }: ItemState): Promise<void> {
    const woken = (): boolean => outdated || (historyIsLong() && allHandlersFinished());
    if (deadline === null) return condition(woken);
    if (await condition(woken, Math.max(1, deadline - Date.now()))) return;
    // A decision that came in time goes first, even if no worker was there to take it.
    await condition(() => outdated || allHandlersFinished());
    if (!outdated) await activities['amends.close'](address, revision, 'deadline');
  }

  try {
    for (;;) {
      const [now, current] = await sync();
      if (now.owned && now.status === 'pending') await askModel(current, now);
      else if (now.owned && now.status === 'in_review') await awaitDecision(now);
      else {
        await condition(() => outdated || allHandlersFinished());
        if (!outdated) return now.result;
      }
      if (historyIsLong() && allHandlersFinished()) await continueAsNew<typeof item>(address);
    }
  } catch (error) {
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(async () => {
        const [{ owned, revision }] = await sync();
        if (owned) await activities['amends.close'](address, revision, 'cancelled');
        await sync();
      });
    }
    throw error;
  }
}

function readDecision(sent: unknown): Decision {
  const decision = parseDecision(sent);
  if (typeof decision === 'string') throw ApplicationFailure.nonRetryable(decision, 'MalformedDecision');
  return decision;
}
