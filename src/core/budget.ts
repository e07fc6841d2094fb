import { ProviderFault } from './fault.js';
import { isProbeDue, type Outage, PLANNED_PROBES } from './outage.js';
import { dollars } from './text.js';

/** Dollars against one limit: a job's `budget`, or an item's `itemBudget`. */
export interface Account {
  /** Null when there is no limit. */
  limitUsd: number | null;
  spentUsd: number;
  /** The worst cases of the calls in flight. */
  reservedUsd: number;
}

export interface JobAccount extends Account {
  outage: Outage;
  /** The worst cases of the lines in provider batches. No crash loses those replies, so they are not at risk. */
  batchedUsd?: number;
}

/**
 * - `go`: the call may be sent.
 * - `probe`: the same, as one of an outage's probes, which the caller counts.
 * - `wait`: it must wait for calls in flight, or for an outage to pass.
 * - `throttled`: it must wait only because the job's budget is small beside the calls' worst cases.
 * - `batched`: it must wait for a provider batch to end.
 */
export type Room = 'go' | 'probe' | 'wait' | 'throttled' | 'batched';

/** The share of a budget that one crash or outage can write off. */
const SHARE_AT_RISK = 0.1;
/** The most of that share that is kept for probes. Keeping more would slow a job with a small budget too much. */
const MAX_KEPT_FOR_PROBES = 0.2;
/** Less than this is the residue of adding and subtracting floats. */
const NOTHING_USD = 1e-10;
/** After a call has cost more than it reserved, later ones reserve this many times its cost. */
const OVERRUN_MARGIN = 2;

/**
 * The one budget check. A call reserves its worst case, so calls in flight cannot pass a limit together. A fault
 * means that the call does not fit at all.
 *
 * A reservation whose reply is lost counts as spent. So the reservations in flight and the losses of the present
 * outage may come to only a share of the job's budget, though one call can go by itself while there is no outage.
 */
export function checkBudget(job: JobAccount, item: Account, worstCaseUsd: number, now: number): Room | ProviderFault {
  const fits = ({ limitUsd, spentUsd }: Account, besideUsd = 0): boolean =>
    limitUsd === null || spentUsd + besideUsd + worstCaseUsd <= limitUsd + NOTHING_USD;
  if (!fits(item)) {
    const message = `The item has cost ${dollars(item.spentUsd)} and another call could cost ${dollars(worstCaseUsd)}, which is over its itemBudget of ${dollars(item.limitUsd)}.`;
    return new ProviderFault(message, { scope: 'item', code: 'item_budget' });
  }
  if (!fits(job)) {
    const message = `The budget of ${dollars(job.limitUsd)} is reached: the next call could cost up to ${dollars(worstCaseUsd)}, which is more than is left. Raise the budget to go on.`;
    return new ProviderFault(message, { scope: 'job', code: 'budget' });
  }
  if (!fits(item, item.reservedUsd)) return 'wait';
  if (job.limitUsd === null || worstCaseUsd === 0) return 'go';

  const { batchedUsd = 0 } = job;
  if (!fits(job, batchedUsd)) return 'batched';
  const atRiskUsd = job.reservedUsd + job.outage.lostUsd;
  const isTooRisky =
    atRiskUsd > NOTHING_USD && atRiskUsd + worstCaseUsd > allowedAtRiskUsd(job.limitUsd, worstCaseUsd) + NOTHING_USD;
  if (isTooRisky && job.outage.lostUsd === 0) return 'throttled';
  if (!fits(job, job.reservedUsd + batchedUsd)) return 'wait';
  if (!isTooRisky) return 'go';
  return isProbeDue(job.outage, job.reservedUsd > NOTHING_USD, now) ? 'probe' : 'wait';
}

/** The share at risk, less what is kept for the probes of an outage. */
function allowedAtRiskUsd(limitUsd: number, worstCaseUsd: number): number {
  const shareUsd = limitUsd * SHARE_AT_RISK;
  return shareUsd - Math.min(PLANNED_PROBES * worstCaseUsd, shareUsd * MAX_KEPT_FOR_PROBES);
}

/** A budget holds only while no call costs more than it reserved. If this one did: why to pause, and what to reserve next. */
export function overReservation(
  { model, costUsd }: { model: string; costUsd: number | null },
  reservedUsd: number | null | undefined,
): { pause: { code: string; message: string }; nextUsd: number } | undefined {
  if (!reservedUsd || costUsd === null || costUsd <= reservedUsd * (1 + 1e-9)) return undefined;
  const nextUsd = costUsd * OVERRUN_MARGIN;
  const message = `${model} billed ${dollars(costUsd)} for a call that should have cost ${dollars(reservedUsd)} at most, so the budget may not hold. Its server may ignore the output limit. If you resume, each call reserves at least ${dollars(nextUsd)}.`;
  return { pause: { code: 'over_reservation', message }, nextUsd };
}

/** What a call that ended in `error` counts for: its cost if that is known, or else its worst case if it may be billed. */
export function writeOffUsd(error: unknown, reservedUsd: number): number {
  if (!(error instanceof ProviderFault)) return reservedUsd;
  return error.billed?.costUsd ?? (error.maybeBilled ? reservedUsd : 0);
}
