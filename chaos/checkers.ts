import type { DecisionOutcome } from '../src/core/decision.js';
import type { ItemDetail, JobProgress } from '../src/core/views.js';
import type { Clients } from './clients.js';
import type { Sent } from './decisions.js';
import { Dice } from './dice.js';

const NAMES = ['checker-1', 'checker-2'];
const CLAIM_MS = 5000;
const IDLE_MS = 1000;

/** What a person makes of an item: decisions to try in turn, until one applies. */
export type Opinion = (item: ItemDetail, dice: Dice) => Pick<Sent, 'action' | 'value' | 'reason'>[];

/** Simulated people who take the next item, as the review page does, and decide it. */
export class Checkers {
  readonly sent: (Sent & { job: string })[] = [];
  applied = 0;
  readonly #dice: Dice;

  constructor(
    private readonly clients: Clients,
    seed: number,
  ) {
    this.#dice = new Dice(seed, 'checkers');
  }

  /** Resolves when nothing of the job is pending or waits. */
  async clear(job: string, opinion: Opinion): Promise<void> {
    for (; ; await this.clients.pause(IDLE_MS)) {
      const { counts } = await this.clients.send<JobProgress>({ path: `jobs/${job}` });
      if (counts.pending + counts.in_review === 0) return;
      if (counts.in_review > 0) await Promise.all(NAMES.map((by) => this.#work(job, by, opinion)));
    }
  }

  async #work(job: string, by: string, opinion: Opinion): Promise<void> {
    const next = { path: `jobs/${job}/next?workflowIds=false`, body: { by, forMs: CLAIM_MS } };
    for (;;) {
      const item = await this.clients.send<ItemDetail | null>(next);
      if (!item || !(await this.#decide(item, by, opinion))) return;
    }
  }

  async #decide(item: ItemDetail, by: string, opinion: Opinion): Promise<boolean> {
    const { job, id, key, revision, review } = item;
    const work = review?.candidates.length ? 'second look' : review?.blind.length ? 'blind check' : 'decision';
    for (const each of opinion(item, this.#dice)) {
      const decision = { ...each, by, revision, decisionId: `decision-${this.sent.length}` };
      const answers: Sent['answers'] = [];
      this.sent.push({ ...decision, job, id, answers });
      const path = `jobs/${job}/item/decide?id=${id}`;
      const outcome = await this.clients.send<DecisionOutcome>({ path, body: { ...decision, key }, work });
      answers.push(outcome);
      if (!outcome.applied) continue;
      this.applied++;
      return true;
    }
    return false;
  }
}
