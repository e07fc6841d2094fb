import { setTimeout as sleep } from 'node:timers/promises';
import { type ServerCall, type ServerResponseStep, startModelServer } from '../../src/models/simulated/server.js';
import { Dice } from '../dice.js';
import { USAGE } from '../model.js';
import type { Call } from '../spend.js';
import { responseTo, Troubles } from '../troubles.js';
import { type Answer, isSmudged, otherThan, type Unit, wrongAnswers } from './truth.js';

export interface ServiceCall extends Call {
  code: string;
  /** The one that it was asked for. */
  unit: Unit;
  /** All the text that it was sent. */
  text: string;
}

export interface Provider {
  url: string;
  calls: ServiceCall[];
  troubles: Troubles;
  close(): Promise<void>;
}

export async function startProvider(seed: number): Promise<Provider> {
  const [dice, troubles] = [new Dice(seed, 'provider'), new Troubles(seed)];
  const calls: ServiceCall[] = [];

  async function respond({ prompt, attempt, messages }: ServerCall): Promise<ServerResponseStep> {
    const [, code = '', job = '', total] = /Code ((\S+)\/\S+) owes (\d+)/.exec(prompt) ?? [];
    const unit = /In (\w+):/.exec(prompt)?.[1] as Unit;
    const [trouble, isRight] = [troubles.next(), attempt > wrongAnswers(seed, code)];
    const mark = trouble ? undefined : `mark-${calls.length + 1}`;
    calls.push({
      ...{ at: Date.now(), job, question: `${code} ${attempt}`, route: 'direct', mark },
      ...{ outcome: trouble ?? (isRight ? 'right' : 'wrong'), code, unit },
      text: messages.map(({ content }) => content).join('\n'),
    });
    if (trouble) return responseTo(trouble);

    const value: Answer = {
      total: Number(total) + Number(isSmudged(seed, code)),
      unit: isRight ? unit : otherThan(unit),
    };
    await sleep(dice.between(0, 300));
    return { text: `${JSON.stringify(value)}\n\nSigned ${mark}`, usage: USAGE };
  }

  const { url, close } = await startModelServer({ respond });
  return { url, calls, troubles, close };
}
