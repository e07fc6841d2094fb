import { NOTHING_USD } from './cost.js';
import { ProviderFault } from './fault.js';
import { canRisk, type Outage, type Risk } from './outage.js';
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
 * - `wait`: it must wait for calls in flight, or for an outage to pass.
 * - `throttled`: it must wait only because the job's budget is small beside the calls' worst cases.
 * - `batched`: it must wait for a provider batch to end.
 */
export type Room = 'go' | 'wait' | 'throttled' | 'batched';

/** After a call has cost more than it reserved, later ones reserve this many times its cost. */
const OVERRUN_MARGIN = 2;

/**
 * The one budget check. A call reserves its worst case, so calls in flight cannot pass a limit together. A fault
 * means that the call does not fit at all.
 */
export function checkBudget(job: JobAccount, item: Account, call: Risk, now: number): Room | ProviderFault {
  const { worstCaseUsd } = call;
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
  const { limitUsd, reservedUsd, outage } = job;
  if (!canRisk({ limitUsd, reservedUsd, outage }, call, now)) return outage.lostUsd > 0 ? 'wait' : 'throttled';
  return fits(job, reservedUsd + batchedUsd) ? 'go' : 'wait';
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
