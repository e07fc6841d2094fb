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
import type { Admission, ItemResult, ItemSnapshot, ItemState, NewItem } from '../src/protocol/activities.js';
import { conversationOf } from '../src/protocol/round.js';
import {
  conversationQuery,
  decideSignal,
  decideUpdate,
  type ItemInput,
  type OpenItem,
  syncSignal,
} from '../src/protocol/workflows.js';
import { activities } from './support/activities.js';
import { historyIsLong } from './support/rollover.js';
import { durableRounds } from './support/round.js';
import { ignoringMalformed } from './support/signals.js';

/** Resuming a job signals its items. They also poll, in case that signal is lost. */
const LOOK_AGAIN_WHEN_PAUSED = '5 minutes';

/**
 * One item's workflow: the loop, then the wait for a decision, for as many rounds as reviewers ask for.
 * Users start it with a task's name and a row. Amends starts it for a waiting item of a job only when its id is handed
 * out. It then passes decisions on and follows the item, whose rounds run in the job's lanes.
 */
export async function item(input: NewItem | ItemInput): Promise<ItemResult> {
  const isNew = !isRecord(input) || 'task' in input || !('seq' in input);
  let state: ItemState | undefined;
  let open: OpenItem | undefined;
  setHandler(conversationQuery, () => {
    const known: ItemSnapshot | undefined = state ?? (isNew ? undefined : (input as ItemInput).snapshot);
    if (!known) return null;
    const { id, seq, revision, round, status, hint } = known;
    const attempts = open?.history ?? known.history;
    return { id, seq, revision, round, status, conversation: conversationOf(attempts, hint), attempts };
  });

  const admission: Admission = isNew ? await activities['amends.admit'](input as NewItem) : (input as ItemInput);
  const { job, seq } = admission;
  const address = { job, seq };
  const rounds = durableRounds({ job });
  /** A state that came with an activity's result. It serves in place of the next sync, unless it is outdated by then. */
  let brought = isNew ? admission.state : undefined;
  /** Whether the ledger has moved past `state`, and whether it is being read to catch up. */
  let outdated = !brought;
  let syncing = false;
  let asking = false;

  async function decide(decision: Decision): Promise<DecisionOutcome> {
    if (decision.revision === undefined) {
      const strict = patched('sync-before-deciding');
      // The ledger may hold a change whose signal is still on its way.
      if (strict && (state?.status === 'in_review' || state?.inLane)) outdated = true;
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
    const known = outdated ? undefined : brought;
    [outdated, syncing, brought] = [false, true, undefined];
    const latest = known ?? (await activities['amends.syncItem'](address));
    if (!latest) throw ApplicationFailure.nonRetryable('The job of this item has been purged.', 'Purged');
    const { revision, round, status, history, inLane } = latest;
    state = latest;
    open = { item: { seq, revision, round }, history: status === 'pending' && !inLane ? [] : history };
    syncing = false;
    return [state, open];
  }

  async function askModel(current: OpenItem, { policy }: ItemState): Promise<void> {
    asking = true;
    const settlement = await rounds.run(current, policy);
    asking = false;
    brought = current.history.at(-1)?.verdict.state;
    if (brought) return;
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
      if (now.owned && now.inLane) await condition(() => outdated);
      else if (now.owned && now.status === 'pending') await askModel(current, now);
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
        const outcome = owned && (await activities['amends.close'](address, revision, 'cancelled'));
        // A session's next turn begins with the state that this one leaves.
        await rounds.toolsEnded();
        // A run stays cancelled, but the next one is not.
        if (outcome === 'refused') await continueAsNew<typeof item>(address);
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
