import { setTimeout as sleep } from 'node:timers/promises';
import { errorResponse } from '../src/models/simulated/script.js';
import { type ServerCall, type ServerResponseStep, startModelServer } from '../src/models/simulated/server.js';
import { Dice } from './dice.js';
import type { Call } from './evidence.js';
import { type Answer, marksIn, REPLY_TOKENS, rightTotal, wrongAnswers } from './scenario.js';

/** Each start of the worker gets this and its number as a key, so that the log shows which one called. */
export const KEY_PREFIX = 'chaos-secret-';

export interface Provider {
  url: string;
  calls: Call[];
  /** Gives only replies from now on. */
  calm(): void;
  close(): Promise<void>;
}

const TROUBLES = ['hang', 'reset', 'reset', 'rate_limit', 'rate_limit'] as const;

/** The simulated model behind a server that hangs, resets connections and limits the rate, alone and in spells. */
export async function startProvider(seed: number): Promise<Provider> {
  const dice = new Dice(seed, 'provider');
  const calls: Call[] = [];
  let spell: Call['outcome'][] = [];
  let calm = false;

  function trouble(): Call['outcome'] | undefined {
    if (spell.length === 0 && dice.chance(0.04)) spell = Array(dice.pick([1, 1, 1, 1, 6])).fill(dice.pick(TROUBLES));
    return calm ? undefined : spell.pop();
  }

  async function respond(request: ServerCall): Promise<ServerResponseStep> {
    const asked = read(request);
    const isRight = asked.attempt > wrongAnswers(seed, asked.id, asked.hint);
    const call: Call = { ...asked, outcome: trouble() ?? (isRight ? 'right' : 'wrong') };
    calls.push(call);
    if (call.outcome === 'hang') return new Promise(() => {});
    if (call.outcome === 'reset') return 'reset';
    if (call.outcome === 'rate_limit')
      return { ...errorResponse(429, 'rate_limit_exceeded', 'Slow down.'), headers: { 'retry-after-ms': '200' } };

    call.mark = `mark-${calls.length}`;
    const value: Answer = { mark: call.mark, total: isRight ? rightTotal(call.id) : -1 };
    await sleep(dice.between(0, 300));
    return { value, usage: { inputTokens: 10, outputTokens: REPLY_TOKENS } };
  }

  const { url, close } = await startModelServer({ respond });
  return {
    url,
    calls,
    close,
    calm() {
      calm = true;
    },
  };
}

function read({ prompt, messages, headers }: ServerCall): Omit<Call, 'outcome'> {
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
