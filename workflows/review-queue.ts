import { condition, continueAsNew, isCancellation, log, setHandler, uuid4 } from '@temporalio/workflow';
import {
  enqueueSignal,
  flushUpdate,
  type QueueEvent,
  type QueueInput,
  queueQuery,
  resolvedSignal,
} from '../src/protocol/workflows.js';
import { notify } from './activities.js';
import { historyIsLong } from './rollover.js';
import { ignoringMalformed } from './signals.js';

const MAX_LATEST = 20;

/** A job's review queue: it hears of each arrival and departure, and tells the webhook. The full list is in the ledger. */
export async function reviewQueue(input: QueueInput): Promise<never> {
  const state = input.carried ?? {
    count: 0,
    latest: [],
    received: { enqueue: 0, resolved: 0 },
    countedAt: 0,
    unannounced: 0,
    notifyEveryMs: null,
    notifiedAt: 0,
  };
  let flushing = 0;

  function hear(kind: 'enqueue' | 'resolved', event: QueueEvent): void {
    const { id, revision, at, waiting, notifyEveryMs = null } = event;
    if (typeof id !== 'string' || typeof waiting !== 'number') throw new TypeError('It is no event of a review queue.');
    if (kind === 'enqueue' && state.latest.some((each) => each.id === id && each.revision === revision)) return;

    state.received[kind]++;
    state.latest = state.latest.filter((each) => each.id !== id);
    if (at >= state.countedAt) Object.assign(state, { count: waiting, countedAt: at, notifyEveryMs });
    if (kind === 'resolved') return;
    state.latest = [{ id, revision, at }, ...state.latest].slice(0, MAX_LATEST);
    if (notifyEveryMs !== null) state.unannounced++;
  }

  function hearing(kind: 'enqueue' | 'resolved'): (...events: QueueEvent[]) => void {
    const hearOne = ignoringMalformed((event: QueueEvent) => hear(kind, event));
    return (...events) => {
      for (const event of events) void hearOne(event);
    };
  }

  async function announce(): Promise<void> {
    const arrived = state.unannounced;
    try {
      await notify(input.job, { id: uuid4(), arrived, latest: state.latest.map(({ id }) => id) });
    } catch (error) {
      if (isCancellation(error)) throw error;
      log.warn('Gave up on a call of the review webhook.');
    }
    state.unannounced -= arrived;
    state.notifiedAt = Date.now();
  }

  setHandler(enqueueSignal, hearing('enqueue'));
  setHandler(resolvedSignal, hearing('resolved'));
  setHandler(queueQuery, () => ({ count: state.count, latest: state.latest, received: state.received }));
  setHandler(
    flushUpdate,
    async () => {
      flushing++;
      await condition(() => state.unannounced === 0);
      flushing--;
    },
    { unfinishedPolicy: 'ABANDON' },
  );

  async function announceArrivals(): Promise<never> {
    for (;;) {
      await condition(() => state.unannounced > 0);
      const quietMs = state.notifiedAt + (state.notifyEveryMs ?? 0) - Date.now();
      if (quietMs > 0) await condition(() => flushing > 0, quietMs);
      await announce();
    }
  }

  // A receiver that is down must not hold up the rollover, or the queue would run out of signals. A notice that
  // is cut short goes again from the next run.
  await Promise.race([announceArrivals(), condition(() => historyIsLong(input.rolloverAt))]);
  return continueAsNew<typeof reviewQueue>({ ...input, carried: state });
}
