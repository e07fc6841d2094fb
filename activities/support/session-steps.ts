import type { Message, ModelRequest } from '../../src/core/conversation.js';
import { canonicalJson, type JsonObject } from '../../src/core/json.js';
import { NotNow } from '../../src/core/not-now.js';
import type { Step } from '../../src/core/policy.js';
import type { Judgement } from '../../src/core/reply.js';
import { judgeStep, messagesOf } from '../../src/core/session.js';
import { replaceJudgement, type StoredAttempt } from '../../src/ledger/attempts.js';
import { findTurn, journalOf, type Turn, turnAt, turnsBack } from '../../src/ledger/sessions.js';
import { TOOLING } from '../../src/task/definition.js';
import type { Session } from '../../src/task/session.js';
import { outputLimitOf } from '../../src/task/settings.js';
import type { Work } from './batch.js';

/** The request for a turn's next step: the turns that the session remembers, then this one so far. */
export async function stepRequest(work: Work, session: Session, step: Step): Promise<ModelRequest> {
  const { instructions, tools, state: initial } = session[TOOLING];
  const { state, earlier, current } = await conversationOf(work, session).catch((error) => {
    throw new NotNow('interrupted', error);
  });
  const system =
    typeof instructions === 'function'
      ? await work.caller.run(session, 'instructions', () => instructions(state ?? structuredClone(initial)))
      : instructions;
  if (instructions && typeof system !== 'string') throw new TypeError('it must return text.');
  return {
    instructions: system,
    messages: [...earlier.flat(), ...current],
    droppable: olderHalves(earlier),
    tools: Array.from(tools, ([name, { tool, schema }]) => ({
      name,
      description: tool.description,
      schema: schema.json,
    })),
    ...outputLimitOf(session, step),
    temperature: session.temperature,
    providerOptions: session.providerOptions,
  };
}

/**
 * What a request that overflows gives up, by position in its messages: the older half of the remembered turns, then
 * the older half of the rest. The present turn stays whole, or its tools would be called again.
 */
function olderHalves(turns: readonly Message[][], first = 0): number[][] {
  if (turns.length === 0) return [];
  const half = Math.ceil(turns.length / 2);
  const older = turns.slice(0, half).flat();
  return [older.map((_, at) => first + at), ...olderHalves(turns.slice(half), first + older.length)];
}

/** A step's verdict follows from the journal, and changes when a held call goes on, so it is worked out each time. */
export async function judgeSessionStep({ runtime, gate, job, item }: Work, step: StoredAttempt): Promise<Judgement> {
  const judgement = judgeStep(step, await journalOf(runtime.ledger.read, item), job.spec.policy.maxAttempts);
  if (canonicalJson(judgement) === canonicalJson(step.judgement)) return judgement;
  await runtime.ledger.write((db) => replaceJudgement(db, step, judgement, gate.version));
  const { kind, issues } = judgement;
  runtime.emit({ type: 'verdict', job: job.name, id: item.id, round: step.round, attempt: step.number, kind, issues });
  return judgement;
}

/** The session's state when the turn began, the turns that it remembers, and this one's messages so far. */
async function conversationOf(
  work: Work,
  session: Session,
): Promise<{ state?: JsonObject | null; earlier: Message[][]; current: Message[] }> {
  const { read } = work.runtime.ledger;
  const turn = await turnOf(work);
  const current = messagesOf(turn.text, work.attempts, await journalOf(read, work.item));
  const state = (await turnAt(read, turn, turn.number - 1))?.state;
  return { state, earlier: await remembered(work, session, turn), current };
}

/** Whole turns, the latest that fit. */
async function remembered({ runtime, job }: Work, session: Session, turn: Turn): Promise<Message[][]> {
  const { memory } = session[TOOLING];
  const kept: Message[][] = [];
  let room = memory.characters;
  for await (const whole of turnsBack(runtime.ledger.read, job.key, turn, turn.number - 1)) {
    const messages = whole.map(withoutReasoning);
    room -= JSON.stringify(messages).length;
    if (kept.length === memory.turns || room < 0) break;
    kept.unshift(messages);
  }
  return kept;
}

/** A signature on reasoning covers all that came before it, which changes from turn to turn as old turns drop out. */
function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant') return message;
  const parts = message.parts.flatMap(({ metadata: _signed, ...part }) => (part.type === 'reasoning' ? [] : part));
  return { ...message, parts };
}

export async function turnOf({ runtime, job, item }: Work): Promise<Turn> {
  const turn = await findTurn(runtime.ledger.read, job.name, item.id);
  if (!turn) throw new Error(`Job "${job.name}" has no turn "${item.id}".`);
  return turn;
}
