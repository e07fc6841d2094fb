import { condition, continueAsNew, setHandler } from '@temporalio/workflow';
import type { Policy } from '../src/core/policy.js';
import { type LanePage, passOf } from '../src/protocol/activities.js';
import { conversationOf } from '../src/protocol/round.js';
import { conversationsQuery, type LaneInput, type OpenItem, rolloverSignal } from '../src/protocol/workflows.js';
import { activities } from './support/activities.js';
import { ActivityTracker } from './support/activity-tracker.js';
import { historyIsLong } from './support/rollover.js';
import { durableRounds } from './support/round.js';

/** The most history that a rollover or a query carries, in characters of up to three bytes. */
const MAX_CARRIED = 250_000;

/** So few open items, read back from the ledger, cannot fill a history. */
const FEW = 64;
/** A replay goes through each of a run's items again, and must fit well within the lane's workflow task timeout. */
const MAX_ITEMS_A_RUN = 4000;
/**
 * How long activities get to end before a rollover. A lane that is alone cannot wait long, or the calls would run out.
 * Among others, which keep the calls going, it can: a replay would hold them all up for seconds.
 */
const HALT_MS = { alone: 500, amongOthers: 5000 };
/** How long a busy lane of retries waits before it looks for new ones. The wait grows while it finds none. */
const LOOK_AGAIN_MS = { first: 100, last: 2000 };

/** Carries a sliding window of a job's items through the loop. */
export async function lane(input: LaneInput): Promise<void> {
  const scope = { job: input.job, version: input.version };
  const isRetries = passOf(scope) === 'retries';
  const tracker = new ActivityTracker();
  const rounds = durableRounds(scope, tracker);
  const open = new Set<OpenItem>(input.open);
  let after = input.after ?? 0;
  /** How many of them are in the loop. One that is being settled makes room, so that groups stay whole. */
  let asking = 0;
  let closed = 0;
  let rolloverAsked = false;
  let failure: { error: unknown } | undefined;

  setHandler(rolloverSignal, () => {
    rolloverAsked = true;
  });
  setHandler(conversationsQuery, () =>
    withinLimit(open).map(({ item, history }) => ({
      ...item,
      status: 'pending' as const,
      conversation: conversationOf(history),
      attempts: history,
    })),
  );

  async function carry(each: OpenItem, policy: Policy): Promise<void> {
    try {
      open.add(each);
      asking++;
      const settlement = await rounds.run(each, policy);
      asking--;
      if (settlement) await rounds.settle(settlement);
      open.delete(each);
      closed++;
    } catch (error) {
      failure = { error };
    }
  }

  const pageAfter = (seq: number): Promise<LanePage | null> =>
    tracker.start(() => activities['amends.nextItems'](scope, { lane: input.lane, lanes: input.lanes, after: seq }));

  async function work(): Promise<'done'> {
    let page = await pageAfter(after);
    if (!page) return 'done';
    for (const each of input.open ?? []) void carry(each, page.policy);

    let waitMs = LOOK_AGAIN_MS.first;
    while (page && (page.items.length > 0 || (isRetries && open.size > 0))) {
      const { items, policy, window }: LanePage = page;
      if (items.length === 0) {
        // So a slow call holds up no retry that a reviewer asks for meanwhile.
        await condition(() => open.size === 0, waitMs);
        waitMs = Math.min(Math.round(waitMs * 1.25), LOOK_AGAIN_MS.last);
      }
      const following = pageAfter(items.at(-1)?.seq ?? 0);
      const taken = new Map(Array.from(open, ({ item }) => [item.seq, item.revision]));
      for (const item of items.filter(({ seq, revision }) => taken.get(seq) !== revision)) {
        const hasRoom = (): boolean => asking < window && open.size < window * 3;
        if (!hasRoom()) await condition(hasRoom);
        [after, waitMs] = [item.seq, LOOK_AGAIN_MS.first];
        void carry({ item, history: [] }, policy);
      }
      page = await following;
    }
    await condition(() => open.size === 0);
    return 'done';
  }

  const inherited = (): number => input.open?.filter((each) => open.has(each)).length ?? 0;
  const isLong = (): boolean =>
    closed >= MAX_ITEMS_A_RUN || historyIsLong(input.rolloverAt, { catchingUp: inherited() > FEW });
  const interrupted = condition(() => failure !== undefined || rolloverAsked || isLong());
  if ((await Promise.race([work(), interrupted])) === 'done') return;
  // An activity that ends during the last workflow task fails that task, and the whole run is replayed. So they get a
  // moment to end first. Slow calls go on in the worker, and the next run's `invoke` joins them.
  if (!rolloverAsked) await tracker.halt(input.lanes > 1 ? HALT_MS.amongOthers : HALT_MS.alone);
  if (failure) throw failure.error;
  await continueAsNew<typeof lane>({ ...input, after, open: withinLimit(open) });
}

/** Histories that do not fit are left out. The next run reads them back from the ledger as it goes. */
function withinLimit(open: Iterable<OpenItem>): OpenItem[] {
  let room = MAX_CARRIED;
  return Array.from(open, ({ item, history }) => {
    if (room > 0) room -= JSON.stringify(history).length;
    return { item, history: room > 0 ? history : [] };
  });
}
