import { setTimeout as sleep } from 'node:timers/promises';
import { type ServerCall, type ServerResponseStep, startModelServer } from '../../src/models/simulated/server.js';
import { Dice } from '../dice.js';
import { KEY_PREFIX, marksIn, USAGE } from '../model.js';
import { responseTo, Troubles } from '../troubles.js';
import type { Call } from './evidence.js';
import { type Answer, rightTotal, wrongAnswers } from './truth.js';

export interface Provider {
  url: string;
  calls: Call[];
  troubles: Troubles;
  close(): Promise<void>;
}

/** A model that is wrong as often as the seed says. Its log notes the job's budget at each call. */
export async function startProvider(seed: number, budgetUsd: () => number): Promise<Provider> {
  const [dice, troubles] = [new Dice(seed, 'provider'), new Troubles(seed)];
  const calls: Call[] = [];

  async function respond(request: ServerCall): Promise<ServerResponseStep> {
    const asked = read(request);
    const [trouble, isRight] = [troubles.next(), asked.attempt > wrongAnswers(seed, asked.id, asked.hint)];
    const call: Call = { ...asked, budgetUsd: budgetUsd(), outcome: trouble ?? (isRight ? 'right' : 'wrong') };
    calls.push(call);
    if (trouble) return responseTo(trouble);

    call.mark = `mark-${calls.length}`;
    const value: Answer = { mark: call.mark, total: isRight ? rightTotal(call.id) : -1 };
    await sleep(dice.between(0, 300));
    return { value, usage: USAGE };
  }

  const { url, close } = await startModelServer({ respond });
  return { url, calls, troubles, close };
}

function read({ prompt, messages, headers }: ServerCall): Omit<Call, 'outcome' | 'budgetUsd'> {
  const hintOf = ({ content }: { content: string }): string | undefined => /hint-\d+/.exec(content)?.[0];
  const thisRound = messages.slice(messages.findLastIndex(hintOf) + 1);
  return {
    at: Date.now(),
    life: Number(headers.authorization?.split(KEY_PREFIX)[1]),
    id: /item (\d+)/.exec(prompt)?.[1] ?? '',
    hint: messages.map(hintOf).findLast(Boolean) ?? '',
    attempt: thisRound.filter(({ role }) => role === 'assistant').length + 1,
    quotes: messages.flatMap(({ role, content }) => (role === 'assistant' ? marksIn(content) : [])),
  };
}
