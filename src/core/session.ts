import { type Message, type ReplyPart, type ToolResult, textOf, toolCallsOf } from './conversation.js';
import type { Json } from './json.js';
import type { Judgement, Reply } from './reply.js';
import { clip, count } from './text.js';
import type { Issue, Verdict } from './verdict.js';

// A turn of a session is an item, and its steps are that item's attempts. A reply that calls tools is judged `retry`,
// with their results as the feedback, so the one loop goes on until a reply calls none.

export type ToolCall = Extract<ReplyPart, { type: 'tool_call' }>;

/** A call passes through these in order. */
export type ToolStage = 'before' | 'execute' | 'after';

/** The reviewer who let a held call go on. */
export interface Approval {
  by: string;
  reason?: string;
}

/** How far one tool call has come. */
export type ToolProgress = {
  /** As they were read, or as a reviewer corrected them. */
  arguments?: Json;
  /** What `execute` returned. */
  output?: Json;
  approval?: Approval;
} & (
  | { status: 'open'; stage: ToolStage }
  | { status: 'held'; stage: ToolStage; verdict: Verdict }
  | { status: 'done'; text: string; verdict: Verdict }
);

/** An entry in a turn's journal. The latest about a call stands. */
export type ToolEntry = ToolProgress & {
  /** The attempt whose reply made the call, from 1, and the call's place in that reply, from 0. */
  step: number;
  place: number;
  /** The turn's revision when this was written. */
  revision: number;
};

export interface SessionStep {
  number: number;
  reply: Reply;
}

export interface CallInStep {
  call: ToolCall;
  place: number;
  /** Undefined until the call has begun. */
  entry: ToolEntry | undefined;
}

/** Each call is an activity. With at most 100 steps, this keeps a turn under Temporal's limit on events. */
const MAX_CALLS = 64;

/** The first call of a step that has no result yet, unless the turn has ended before it. */
export function dueCall(step: SessionStep, journal: readonly ToolEntry[]): CallInStep | undefined {
  if (step.reply.kind !== 'model' || step.reply.finish !== 'done') return undefined;
  const calls = callsOf(step, journal).slice(0, MAX_CALLS);
  return calls.some(endsTurn) ? undefined : calls.find(({ entry }) => entry?.status !== 'done');
}

/** The call of a turn that waits for a person. */
export function heldCall(
  steps: readonly SessionStep[],
  journal: readonly ToolEntry[],
): { name: string; arguments?: Json; stage: ToolStage } | undefined {
  const last = steps.at(-1);
  const due = last && dueCall(last, journal);
  return due?.entry?.status === 'held' ? { ...due.entry, name: due.call.name } : undefined;
}

/** The verdict on a step whose calls have gone as far as they can. */
export function judgeStep(step: SessionStep, journal: readonly ToolEntry[], maxSteps: number): Judgement {
  const { reply } = step;
  if (reply.kind === 'none') return reply.judgement;
  if (reply.kind !== 'model') throw new TypeError('This reply did not come from a session.');
  const calls = callsOf(step, journal);
  if (reply.finish === 'done' && calls.length === 0) return { kind: 'pass', issues: [], answer: textOf(reply.parts) };

  const entries = calls.flatMap(({ entry }) => (entry && entry.status !== 'open' ? entry : []));
  const last = entries.at(-1);
  if (last?.status === 'held') return { ...last.verdict, answer: last.arguments };
  if (last && calls.some(endsTurn)) return last.verdict;

  const unusable = whyUnusable(reply);
  const issues = unusable ? [unusable] : entries.flatMap(({ verdict }) => verdict.issues);
  if (step.number >= maxSteps)
    issues.unshift({ rule: 'max_steps', path: [], message: `The turn reached its cap of ${count(maxSteps, 'step')}.` });
  const told = resultsOf(step, journal).map(({ name, text }) => `${name}: ${text}`);
  return { kind: 'retry', issues, feedback: unusable?.message ?? clip(told.join('\n'), 12_000) };
}

/** A turn as the model sees it: what the user said, then each reply and the results of its calls. */
export function messagesOf(text: string, steps: readonly SessionStep[], journal: readonly ToolEntry[]): Message[] {
  const said = (words: string): Message => ({ role: 'user', parts: [{ type: 'text', text: words }] });
  const messages = [said(text)];
  for (const step of steps) {
    const { reply } = step;
    if (reply.kind !== 'model' || reply.finish === 'declined') continue;
    const [results, unusable] = [resultsOf(step, journal), whyUnusable(reply)];
    messages.push({ role: 'assistant', parts: reply.parts, model: reply.model });
    if (results.length > 0) messages.push({ role: 'tool', results });
    else if (unusable) messages.push(said(unusable.message));
  }
  return messages;
}

/** Providers require a result for every call, so those that never ran get one too. */
function resultsOf(step: SessionStep, journal: readonly ToolEntry[]): ToolResult[] {
  return callsOf(step, journal).map(({ call: { id, name }, place, entry }) => {
    if (entry?.status === 'done') return { id, name, text: entry.text, isError: entry.verdict.kind !== 'pass' };
    const why =
      whyUnusable(step.reply)?.message ?? (place >= MAX_CALLS ? `Make at most ${MAX_CALLS} calls at once.` : '');
    const text = entry?.stage === 'after' ? 'The tool ran, but its result was not released.' : `Not run. ${why}`.trim();
    return { id, name, text, isError: true };
  });
}

function callsOf({ number, reply }: SessionStep, journal: readonly ToolEntry[]): CallInStep[] {
  return toolCallsOf(reply.kind === 'model' ? reply.parts : []).map((call, place) => ({
    call,
    place,
    entry: journal.findLast((entry) => entry.step === number && entry.place === place),
  }));
}

function endsTurn({ entry }: CallInStep): boolean {
  return entry?.status === 'done' && (entry.verdict.kind === 'fail' || entry.verdict.kind === 'task_error');
}

/** Why none of a reply can be acted on. Arguments that were cut off may still parse, and be wrong. */
function whyUnusable(reply: Reply): Issue | undefined {
  if (reply.kind !== 'model' || reply.finish === 'done') return undefined;
  if (reply.cause) return { rule: reply.cause, path: [], message: reply.detail ?? '' };
  const detail = reply.detail ? ` (${clip(reply.detail, 300)})` : '';
  const flaws = {
    cut_off: { rule: 'cut_off', message: 'The reply was cut off at the output limit. Give it again.' },
    malformed: { rule: 'malformed', message: `The provider could not read the reply${detail}. Give it again.` },
    declined: { rule: 'refusal', message: `${reply.model} declined to answer${detail}.` },
  };
  return { ...flaws[reply.finish], path: [] };
}
