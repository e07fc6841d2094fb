import { ProviderFault } from '../core/fault.js';

/** A cap on spending, kept in memory. A call reserves its worst case, so calls in flight cannot overshoot it. */
export class Budget {
  readonly #limitUsd: number | undefined;
  readonly #scope: 'job' | 'item';
  #committedUsd = 0;

  constructor(limitUsd: number | undefined, scope: 'job' | 'item') {
    this.#limitUsd = limitUsd;
    this.#scope = scope;
  }

  /** Makes the call, or throws a `ProviderFault` if it might cost more than is left. */
  async spend<Reply extends { costUsd: number | null }>(
    worstCaseUsd: number,
    call: () => Promise<Reply>,
  ): Promise<Reply> {
    if (this.#limitUsd === undefined) return call();
    if (this.#committedUsd + worstCaseUsd > this.#limitUsd) {
      const [option, code] = this.#scope === 'job' ? ['budget', 'budget'] : ['itemBudget', 'item_budget'];
      const message = `The next call could exceed the task's ${option} of $${this.#limitUsd}. Raise it to go on.`;
      throw new ProviderFault(message, { scope: this.#scope, code });
    }
    this.#committedUsd += worstCaseUsd;
    try {
      const reply = await call();
      this.#committedUsd += (reply.costUsd ?? worstCaseUsd) - worstCaseUsd;
      return reply;
    } catch (error) {
      if (error instanceof ProviderFault && !error.maybeBilled) this.#committedUsd -= worstCaseUsd;
      throw error;
    }
  }
}
