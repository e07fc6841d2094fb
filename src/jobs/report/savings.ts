import { roundUsd } from '../../core/cost.js';
import type { Reply } from '../../core/reply.js';

/** Dollars that a job did not pay, against ordinary calls with no cache. Calls with no known price count for nothing. */
export interface Savings {
  totalUsd: number;
  /** By flex and by provider batches. */
  deliveryUsd: number;
  /** By the provider's prompt cache, less its charge for writes, so it can be negative. */
  promptCacheUsd: number;
  /** By replies that `cache: true` reused, and how many those were. */
  reuseUsd: number;
  reusedReplies: number;
}

export class SavingsTally {
  readonly #usd = { delivery: 0, promptCache: 0, reuse: 0 };
  #reusedReplies = 0;

  add(reply: Reply): void {
    if (reply.kind !== 'model') return;
    const paid = reply.costUsd ?? 0;
    const { direct = paid, uncached = direct } = reply.wouldCost ?? {};
    if (reply.reused) this.#reusedReplies++;
    this.#usd.delivery += direct - paid;
    this.#usd[reply.reused ? 'reuse' : 'promptCache'] += uncached - direct;
  }

  summary(): Savings {
    const { delivery, promptCache, reuse } = this.#usd;
    const round = (usd: number): number => roundUsd(usd) ?? 0;
    return {
      totalUsd: round(delivery + promptCache + reuse),
      deliveryUsd: round(delivery),
      promptCacheUsd: round(promptCache),
      reuseUsd: round(reuse),
      reusedReplies: this.#reusedReplies,
    };
  }
}
