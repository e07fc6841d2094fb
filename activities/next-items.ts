import { isPaused } from '../src/jobs/passes.js';
import { itemsForLane, retriesUpTo } from '../src/ledger/items/due.js';
import { meanInputSize } from '../src/ledger/items/inputs.js';
import { type LanePage, passOf, type Scope } from '../src/protocol/activities.js';
import type { Activity } from './support/activity.js';

export const MAX_CALLS_A_LANE = 250;
/** More items are open than calls in flight, so that a call is ready while other items are being judged. */
const ITEMS_A_CALL = 4;
/** Where replies come faster than a trip through Temporal, this much work is open, so that each activity carries a full group. */
const OPEN_SECONDS = 2;
const MIN_WINDOW = 8;
/**
 * The bytes of rows that a job keeps open: `spare` to have calls ready, and `most` to fill its concurrency. Each open
 * row is in memory several times over, as a row, a prompt and a request.
 */
const OPEN_BYTES = { spare: 16 * 2 ** 20, most: 128 * 2 ** 20 };

export async function nextItems(
  { runtime }: Activity,
  scope: Scope,
  share: { lane: number; lanes: number; after: number },
): Promise<LanePage | null> {
  const job = await runtime.job(scope);
  if (!job) return null;
  const calls = Math.min(job.spec.concurrency / share.lanes, MAX_CALLS_A_LANE);
  const forPace = Math.min((runtime.repliesASecond(job) * OPEN_SECONDS) / share.lanes, MAX_CALLS_A_LANE * ITEMS_A_CALL);
  const window = Math.ceil(Math.max(MIN_WINDOW, calls * ITEMS_A_CALL, forPace));
  const { read } = runtime.ledger;
  const pass = passOf(scope);
  // A page is no longer than the window, so that the window soon follows the pace.
  const items = isPaused(job, pass) ? [] : await itemsForLane(read, job, { ...share, pass, limit: window });
  // A lane starts again from the first item only at an empty page, which may never come while items are being sent.
  if (pass === 'retries' && items.at(-1)?.revision === 1)
    items.unshift(...(await retriesUpTo(read, job, share.after, window)));
  const seqs = items.map(({ seq }) => seq);
  const bytes = (await meanInputSize(read, job.key, seqs)) * share.lanes;
  const fitting = Math.ceil(Math.max(OPEN_BYTES.spare / bytes, Math.min(calls, OPEN_BYTES.most / bytes)));
  return {
    items,
    window: Math.min(window, fitting),
    policy: job.spec.policy,
  };
}
