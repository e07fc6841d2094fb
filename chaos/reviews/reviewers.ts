import { setTimeout as sleep } from 'node:timers/promises';
import type { DecisionOutcome } from '../../src/core/decision.js';
import type { WaitingItem } from '../../src/core/views.js';
import type { Clients } from '../clients.js';
import type { Sent } from '../decisions.js';
import { Dice } from '../dice.js';
import { JOB, rightTotal } from './truth.js';

const REVIEWERS = 2;
const PAUSE_MS = 500;

/** Simulated reviewers who race each other, click twice, decide on what is long gone, and change their minds. */
export class Reviewers {
  readonly sent: Sent[] = [];
  /** How many decisions have been applied. */
  applied = 0;
  readonly #stopping = new AbortController();
  readonly #working: Promise<unknown>;
  #calm = false;

  constructor(
    private readonly clients: Clients,
    seed: number,
  ) {
    const names = Array.from({ length: REVIEWERS }, (_, at) => `reviewer-${at + 1}`);
    this.#working = Promise.all(names.map((by) => this.#work(by, new Dice(seed, by))));
  }

  /** From now on every decision closes its item. */
  calm(): void {
    this.#calm = true;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#working;
  }

  async #work(by: string, dice: Dice): Promise<void> {
    while (!this.#stopping.signal.aborted) {
      const waiting = await this.clients.tryOnce<WaitingItem[]>({ path: `jobs/${JOB}/waiting?limit=20` });
      if (waiting?.length) await this.#review(dice.pick(waiting), by, dice);
      if (!waiting?.length || !this.#calm) await sleep(PAUSE_MS);
    }
  }

  async #review({ id, revision }: WaitingItem, by: string, dice: Dice): Promise<void> {
    const decide = (): Sent => this.#draft({ id, revision, by }, dice);
    const first = decide();
    if (this.#calm) return void (await this.#send(first));

    const together = dice.pick([() => [first], () => [first, first], () => [first, decide()]])();
    const outcomes = await Promise.all(together.map((each) => this.#send(each)));
    const applied = outcomes.find((outcome) => outcome?.applied);
    if (applied && dice.chance(0.3)) {
      const undo = this.#enter({ id, by, action: 'undo', revision: revision + 1 });
      await Promise.all([this.#send(undo), dice.chance(0.5) && this.#send(undo)]);
    }
    // By now the item may wait again, at a revision that neither of these is about.
    if (dice.chance(0.3)) await this.#send(first);
    if (applied && dice.chance(0.3)) await this.#send(decide());
  }

  #draft(about: Pick<Sent, 'id' | 'revision' | 'by'>, dice: Dice): Sent {
    const number = this.sent.length;
    const value = (total: number): Sent['value'] => ({ mark: `typed-${number}`, total });
    const closing = [
      { action: 'reject' },
      { action: 'approve', value: value(rightTotal(about.id)) },
      { action: 'approve', value: value(-2), reason: 'The source is wrong.' },
    ] as const;
    const retry = { action: 'retry', hint: `Look again (hint-${number}).` } as const;
    const breaksRule = [{ action: 'approve', value: value(-3) }, { action: 'approve' }] as const;
    const choices = this.#calm ? closing : [...closing, retry, retry, retry, ...breaksRule];
    return this.#enter({ ...about, ...dice.pick(choices) });
  }

  #enter(decision: Omit<Sent, 'decisionId' | 'answers'>): Sent {
    const sent = { ...decision, decisionId: `decision-${this.sent.length}`, answers: [] };
    this.sent.push(sent);
    return sent;
  }

  /** Sends the same decision until a worker lives long enough to answer. */
  async #send({ id, answers, ...decision }: Sent): Promise<DecisionOutcome | undefined> {
    const path = `jobs/${JOB}/item/${decision.action === 'undo' ? 'undo' : 'decide'}?id=${id}`;
    for (; !this.#stopping.signal.aborted; await sleep(PAUSE_MS)) {
      const outcome = await this.clients.tryOnce<DecisionOutcome>({ path, body: decision, work: 'decision' });
      if (!outcome) continue;
      answers.push(outcome);
      if (outcome.applied) this.applied++;
      return outcome;
    }
    return undefined;
  }
}
