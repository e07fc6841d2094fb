import type { WouldCost } from '../../core/conversation.js';
import { roundUsd } from '../../core/cost.js';
import { sumBy } from '../../core/lists.js';
import { isPipeline, isReused } from '../../core/reply.js';
import { Moments, wilsonInterval } from '../../core/statistics.js';
import { batchesOf } from '../../ledger/batches/batches.js';
import type { StoredCall } from '../../ledger/calls/calls.js';
import { countByStatus } from '../../ledger/items/tallies.js';
import { costOfJob, type Job } from '../../ledger/jobs/jobs.js';
import type { Db } from '../../ledger/tables.js';
import { currentCalls, finishedHistoriesOf, wentToReview } from './histories.js';

export interface Range {
  low: number;
  high: number;
}

/** The ranges are at about 95%, if the finished items are a random sample of the job, as a pilot's are. */
export interface Forecast {
  /** How many items are finished, and how many pending. */
  basedOn: number;
  remaining: number;
  /** Of the whole job, with retries and with what is spent. Null when a price is unknown. */
  costUsd: Range | null;
  /** The same if the remaining items go by either delivery. Null unless a model has a price for batches. */
  byDelivery: { direct: Range; batch: Range } | null;
  /** For the remaining items. A provider's limit that neither the job states nor the pilot met is not in it. */
  hours: Range;
  /** The setting that holds the pace back. With `batches`, the hours run from the pilot's own to a day an attempt. */
  limitedBy: 'concurrency' | 'requestsPerMinute' | 'tokensPerMinute' | 'batches';
  /** Items of the whole job that go to a person, and that fail. */
  review: Range;
  failed: Range;
  budgetUsd: number | null;
  simulated: boolean;
}

type Measure = 'usd' | 'direct' | 'batch' | 'ms' | 'calls' | 'tokens';
type Timing = Pick<StoredCall, 'recordedAt' | 'durationMs'>;

const HOUR_MS = 3_600_000;
const LONGEST_BATCH_MS = 24 * HOUR_MS;
/** A longer silence before a call is taken for a break between two sittings. */
const MAX_IDLE_MS = 2000;

export async function forecastOf(db: Db, job: Job): Promise<Forecast | null> {
  const { policy, concurrency, requestsPerMinute, tokensPerMinute, budgetUsd } = job.spec;
  const measures: Record<Measure, (call: StoredCall) => number> = {
    usd: ({ costUsd }) => costUsd ?? 0,
    direct: (call) => wouldCostOf(call).direct ?? call.costUsd ?? 0,
    batch: (call) => wouldCostOf(call).batch ?? call.costUsd ?? 0,
    ms: ({ durationMs }) => durationMs,
    calls: () => 1,
    // As the limiter books them: the reply at its longest.
    tokens: ({ reply }) => (reply.kind === 'model' ? reply.usage.inputTokens + policy.maxOutputTokens : 0),
  };
  const perItem = Object.fromEntries(Object.keys(measures).map((name) => [name, new Moments()])) as Record<
    Measure,
    Moments
  >;
  const timings: Timing[] = [];
  let [reviewed, failed] = [0, 0];
  for await (const history of finishedHistoriesOf(db, job)) {
    const { item } = history;
    if (wentToReview(history)) reviewed++;
    if (item.status === 'failed') failed++;
    const calls = currentCalls(history).filter(({ reply }) => !isPipeline(reply) && !isReused(reply));
    for (const name of Object.keys(measures) as Measure[])
      perItem[name] = perItem[name].with(sumBy(calls, (each) => measures[name](each)));
    for (const { recordedAt, durationMs, purpose } of currentCalls(history))
      if (purpose === 'attempt') timings.push({ recordedAt, durationMs });
  }
  const basedOn = perItem.calls.count;
  if (basedOn === 0) return null;
  const { pending: remaining } = await countByStatus(db, job.key);

  const rest = (name: Measure, scale = 1): Range => {
    const perCall = perItem[name].sum / (timings.length || 1);
    return mapRange(restOf(perItem[name], remaining, perCall * policy.maxAttempts), (amount) => amount * scale);
  };
  const paces: [Forecast['limitedBy'], Range][] = [['concurrency', rest('ms', 1 / concurrency)]];
  if (requestsPerMinute) paces.push(['requestsPerMinute', rest('calls', 60_000 / requestsPerMinute)]);
  if (tokensPerMinute) paces.push(['tokensPerMinute', rest('tokens', 60_000 / tokensPerMinute)]);
  let [limitedBy, ms] = paces.reduce((slowest, pace) => (pace[1].high > slowest[1].high ? pace : slowest));
  // The pilot's own pace has in it what the settings do not: throttling, slow validators, this machine.
  const filled = Math.min(1, basedOn / concurrency);
  ms.high = Math.max(ms.high, (workingMs(timings) * filled * remaining) / basedOn);
  // A batch's calls wait together, however many they are.
  if (remaining > 0 && (await batchesOf(db, job.key)).length > 0) {
    const high = LONGEST_BATCH_MS * policy.maxAttempts;
    [limitedBy, ms] = ['batches', { low: Math.min(workingMs(timings), high), high }];
  }

  const spentUsd = costOfJob(job);
  const wholeJob = (name: Measure): Range => mapRange(rest(name), (usd) => roundUsd((spentUsd ?? 0) + usd) ?? 0);
  const hasBatchPrice = spentUsd !== null && perItem.batch.sum < perItem.direct.sum;
  return {
    basedOn,
    remaining,
    costUsd: spentUsd === null ? null : wholeJob('usd'),
    byDelivery: hasBatchPrice ? { direct: wholeJob('direct'), batch: wholeJob('batch') } : null,
    hours: mapRange(ms, (each) => Number((each / HOUR_MS).toPrecision(3))),
    limitedBy,
    review: countOf(reviewed, basedOn, remaining),
    failed: countOf(failed, basedOn, remaining),
    budgetUsd,
    simulated: job.simulated,
  };
}

/**
 * The sum over `remaining` more items. A small sample often misses the rare item that uses up its attempts, and
 * then looks surer than it is, so the high end is reckoned as if two items that take `hardItem` had been in it.
 */
export function restOf(sample: Moments, remaining: number, hardItem: number): Range {
  const [low] = sample.predictSum(remaining);
  const [, high] = sample.with(hardItem).with(hardItem).predictSum(remaining);
  return { low, high };
}

function wouldCostOf({ reply }: StoredCall): WouldCost {
  return (reply.kind === 'model' && reply.wouldCost) || {};
}

function countOf(seen: number, sampled: number, remaining: number): Range {
  const [low, high] = wilsonInterval(seen, sampled);
  // The remaining items are a draw too, which matters when they are few.
  const luck = Math.sqrt(1 + sampled / (remaining || 1));
  const at = (share: number): number => remaining * (seen / sampled + (share - seen / sampled) * luck);
  return { low: seen + Math.max(0, Math.floor(at(low))), high: seen + Math.min(remaining, Math.ceil(at(high))) };
}

/** How long the calls took by the clock. */
function workingMs(timings: Timing[]): number {
  let [total, until] = [0, 0];
  const startOf = ({ recordedAt, durationMs }: Timing): number => recordedAt - durationMs;
  for (const call of timings.sort((a, b) => startOf(a) - startOf(b))) {
    const from = startOf(call) - until > MAX_IDLE_MS ? startOf(call) : until;
    until = Math.max(until, call.recordedAt);
    total += until - from;
  }
  return total;
}

function mapRange({ low, high }: Range, change: (amount: number) => number): Range {
  return { low: change(low), high: change(high) };
}
