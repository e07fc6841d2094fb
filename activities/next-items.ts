import { isPaused, passIsDue } from '../src/jobs/passes.js';
import { itemsForLane } from '../src/ledger/items.js';
import type { LanePage, Scope } from '../src/protocol/activities.js';
import type { Runtime } from './runtime/runtime.js';

export const MAX_CALLS_A_LANE = 250;
/** More items are open than calls in flight, so that a call is ready while other items are being judged. */
const ITEMS_A_CALL = 4;
const MIN_WINDOW = 8;

export async function nextItems(
  runtime: Runtime,
  scope: Scope,
  share: { lane: number; lanes: number; after: number },
): Promise<LanePage | null> {
  const job = await runtime.job(scope);
  if (!job) return null;
  const calls = Math.min(job.spec.concurrency / share.lanes, MAX_CALLS_A_LANE);
  const window = Math.max(MIN_WINDOW, Math.ceil(calls * ITEMS_A_CALL));
  const { read } = runtime.ledger;
  const retries = scope.version === undefined;
  const items = isPaused(job, scope.version)
    ? []
    : await itemsForLane(read, job, { ...share, retries, limit: window * 4 });
  return { items, window, policy: job.spec.policy, lookAgain: retries && (await passIsDue(read, job, undefined)) };
}
