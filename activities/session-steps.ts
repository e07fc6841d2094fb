import type { Message, ModelRequest } from '../src/core/conversation.js';
import { canonicalJson, type JsonObject } from '../src/core/json.js';
import { NotNow } from '../src/core/not-now.js';
import type { Step } from '../src/core/policy.js';
import type { Judgement } from '../src/core/reply.js';
import { dueCall, judgeStep, messagesOf, type Progress } from '../src/core/session.js';
import { replaceJudgement, type StoredAttempt } from '../src/ledger/attempts.js';
import { decisionsOf } from '../src/ledger/decisions.js';
import { findItem } from '../src/ledger/items.js';
import { stopsEveryCall } from '../src/ledger/jobs.js';
import { appendEntry, findTurn, journalOf, saveState, type Turn, turnAt, turnsBack } from '../src/ledger/sessions.js';
import type { Answer, AttemptRef, Scope, ToolsLeft } from '../src/protocol/activities.js';
import { isSession, TOOLING } from '../src/task/definition.js';
import type { Session } from '../src/task/session.js';
import { decideCall, openCall, runStage } from '../src/task/session-call.js';
import { outputLimitOf } from '../src/task/settings.js';
import { runBatch, type Work } from './batch.js';
import type { Runtime } from './runtime.js';

/** The request for a turn's next step: the turns that the session remembers, then this one so far. */
export async function stepRequest(work: Work, session: Session, step: Step): Promise<ModelRequest> {
  const { instructions, tools, state: initial } = session[TOOLING];
  const { state, messages } = await conversationOf(work, session).catch((error) => {
    throw new NotNow('interrupted', error);
  });
  const system =
    typeof instructions === 'function'
      ? await work.caller.run(session, 'instructions', () => instructions(state ?? structuredClone(initial)))
      : instructions;
  if (instructions && typeof system !== 'string') throw new TypeError('it must return text.');
  return {
    instructions: system,
    messages,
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

/** Takes the step's next tool call as far as it goes. Calls run in the model's order, so each sees the last one's state. */
export function runTool(runtime: Runtime, scope: Scope, steps: AttemptRef[]): Promise<Answer<ToolsLeft>[]> {
  return runBatch({ runtime, running: runtime.tools, scope }, steps, async (work): Promise<Answer<ToolsLeft>> => {
    const { gate, recorded, job, item } = work;
    if (!recorded || !isSession(gate.task) || (job.pause && stopsEveryCall(job.pause))) return 'stopped';
    const tooling = gate.task[TOOLING];
    const journal = await journalOf(runtime.ledger.read, item);
    const due = dueCall(recorded, journal);
    if (!due) return 'none';

    const { call, place, entry } = due;
    let progress: Progress = entry ?? (await openCall(tooling, call));
    if (entry?.status === 'held') {
      const decisions = await decisionsOf(runtime.ledger.read, item);
      const decision = decisions.find(({ applied, revision }) => applied && revision > entry.revision);
      if (!decision) return 'none';
      progress = decideCall(entry, decision);
    }

    // Each stage is recorded with the state that it left, so a crash repeats only the stage that it struck.
    do {
      const turn = await turnOf(work);
      let state: JsonObject | undefined;
      if (progress.status === 'open') {
        const idempotencyKey = `${work.idempotencyKey}-${place + 1}`;
        const context = { state: turn.state as JsonObject, sessionId: turn.sessionId, idempotencyKey };
        ({ progress, state } = await runStage(tooling, call.name, progress, context));
      }
      const next = { ...progress, step: recorded.number, place, revision: item.revision };
      const stillOurs = await gate.writer.write(async (db) => {
        if (!(await appendEntry(db, item, journal.length + 1, next))) return false;
        if (state) await saveState(db, turn, state);
        return (await findItem(db, job.key, { seq: item.seq }))?.revision === item.revision;
      });
      // Another worker got there first, or the turn was cancelled. The next activity finds out which.
      if (!stillOurs) return 'some';
      journal.push(next);
    } while (progress.status === 'open');
    return progress.status === 'done' && dueCall(recorded, journal) ? 'some' : 'none';
  });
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

/** The session's state when the turn began, and the messages so far. */
async function conversationOf(
  work: Work,
  session: Session,
): Promise<{ state?: JsonObject | null; messages: Message[] }> {
  const { read } = work.runtime.ledger;
  const turn = await turnOf(work);
  const current = messagesOf(turn.text, work.attempts, await journalOf(read, work.item));
  const state = (await turnAt(read, turn, turn.number - 1))?.state;
  return { state, messages: [...(await remembered(work, session, turn)), ...current] };
}

/** Whole turns, the latest that fit. */
async function remembered({ runtime, job }: Work, session: Session, turn: Turn): Promise<Message[]> {
  const { memory } = session[TOOLING];
  const kept: Message[][] = [];
  let room = memory.characters;
  for await (const whole of turnsBack(runtime.ledger.read, job.key, turn, turn.number - 1)) {
    const messages = whole.map(withoutReasoning);
    room -= JSON.stringify(messages).length;
    if (kept.length === memory.turns || room < 0) break;
    kept.unshift(messages);
  }
  return kept.flat();
}

/** A signature on reasoning covers all that came before it, which changes from turn to turn as old turns drop out. */
function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant') return message;
  const parts = message.parts.flatMap(({ metadata: _signed, ...part }) => (part.type === 'reasoning' ? [] : part));
  return { ...message, parts };
}

async function turnOf({ runtime, job, item }: Work): Promise<Turn> {
  const turn = await findTurn(runtime.ledger.read, job.name, item.id);
  if (!turn) throw new Error(`Job "${job.name}" has no turn "${item.id}".`);
  return turn;
}
