import { ProviderFault } from './fault.js';
import { dollars } from './text.js';

/** Dollars against one limit: a job's `budget`, or an item's `itemBudget`. */
export interface Account {
  /** Null when there is no limit. */
  limitUsd: number | null;
  spentUsd: number;
  /** The worst cases of the calls in flight. */
  reservedUsd: number;
}

/**
 * The one budget check. A call reserves its worst case, so calls in flight cannot pass a limit together. `wait`
 * means that it fits only once some of them have ended. A fault means that it does not fit at all.
 */
export function checkBudget(job: Account, item: Account, worstCaseUsd: number): 'go' | 'wait' | ProviderFault {
  const fits = ({ limitUsd, spentUsd }: Account, besideUsd = 0): boolean =>
    limitUsd === null || spentUsd + besideUsd + worstCaseUsd <= limitUsd;
  if (!fits(item)) {
    const message = `The item has cost ${dollars(item.spentUsd)} and another call could cost ${dollars(worstCaseUsd)}, which is over its itemBudget of ${dollars(item.limitUsd)}.`;
    return new ProviderFault(message, { scope: 'item', code: 'item_budget' });
  }
  if (!fits(job)) {
    const message = `The budget of ${dollars(job.limitUsd)} is reached: the next call could cost up to ${dollars(worstCaseUsd)}, which is more than is left. Raise the budget to go on.`;
    return new ProviderFault(message, { scope: 'job', code: 'budget' });
  }
  return fits(item, item.reservedUsd) && fits(job, job.reservedUsd) ? 'go' : 'wait';
}
