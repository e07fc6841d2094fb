import { setTimeout as sleep } from 'node:timers/promises';
import { type ServerCall, type ServerResponseStep, startModelServer } from '../../src/models/simulated/server.js';
import { Dice } from '../dice.js';
import { CHECKER, USAGE } from '../model.js';
import type { Call } from '../spend.js';
import { responseTo, Troubles } from '../troubles.js';
import { type Entry, entriesIn, faultAt } from './truth.js';

export interface Provider {
  url: string;
  calls: Call[];
  /** The requests that its batch API has had. */
  batchActions: string[];
  troubles: Troubles;
  close(): Promise<void>;
}

/** A reader, a judge and a checker who is always right, with a batch API that loses answers and lets batches expire. */
export async function startProvider(seed: number): Promise<Provider> {
  const [dice, troubles] = [new Dice(seed, 'provider'), new Troubles(seed)];
  const calls: Call[] = [];
  const batchActions: string[] = [];

  async function respond({ prompt, attempt, batch, body }: ServerCall): Promise<ServerResponseStep> {
    const trouble = batch ? undefined : troubles.next();
    const purpose = prompt.startsWith('Is this') ? 'judge' : body.model === CHECKER ? 'check' : 'part';
    const mark = trouble ? undefined : `mark-${calls.length + 1}`;
    const [job, question] = [/lap-\d+/.exec(prompt)?.[0] ?? '', `${purpose} ${attempt} ${prompt}`];
    calls.push({ at: Date.now(), job, question, route: batch ? 'batch' : 'direct', outcome: trouble ?? purpose, mark });
    if (trouble) return responseTo(trouble);

    const read = ({ code, amount }: Entry): object => {
      const fault = purpose === 'part' && faultAt(seed, code);
      return { code, amount: fault === 'slip' && attempt === 1 ? 'much' : amount + Number(fault === 'silent') };
    };
    const value = purpose === 'judge' ? { ok: true } : { entries: entriesIn(prompt).map(read) };
    if (!batch) await sleep(dice.between(0, 300));
    return { text: `${JSON.stringify(value)}\n\nSigned ${mark}`, usage: USAGE };
  }

  const { url, close } = await startModelServer({
    respond,
    batches: {
      async run(batch) {
        await sleep(dice.between(0, 600));
        if (troubles.calm || !dice.chance(0.15)) return undefined;
        await batch.answer(Math.floor(batch.lines.length / 2));
        return 'expired';
      },
      async intercept(action) {
        batchActions.push(action);
        await sleep(dice.between(0, 100));
        if (troubles.calm || !dice.chance(0.1)) return undefined;
        return action === 'results' ? 'cut_short' : dice.pick(['lose_answer', 'reset'] as const);
      },
    },
  });
  return { url, calls, batchActions, troubles, close };
}
