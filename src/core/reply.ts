import type { Escalation, Rating } from './confidence.js';
import { type ModelReply, NO_USAGE, textOf, toolCallsOf } from './conversation.js';
import type { Json } from './json.js';
import type { Finish } from './policy.js';
import type { Span } from './span.js';
import type { Issue, Verdict } from './verdict.js';

/** What came of one call, as the ledger keeps it. */
export type Reply =
  | ({ kind: 'model' } & ModelReply)
  /** The answers about a long row's parts. Their own calls bear the cost. */
  | ({ kind: 'parts' } & Parts)
  /** What a task's own `invoke` returned. `confidence` is the lowest of those of the answers that it asked for. */
  | { kind: 'stage'; request: Json; reply: Json; pipeline?: true; confidence?: number }
  /** No reply to read, so the judgement comes with it: the request was refused, or the task's code threw. */
  | { kind: 'none'; judgement: Judgement; spendsAttempt: boolean; pipeline?: true };

/** A row's long column, in parts. */
export interface Parts {
  column: string;
  parts: Part[];
}

/** A stretch of the column, and what has come of it. */
export interface Part extends Pick<Span, 'start' | 'end'> {
  /** Its answer, once one has passed the part's schema. */
  answer?: Json;
  /** Why none did. */
  issues?: readonly Issue[];
  /** What was wrong with `answer` once it was merged. The part is asked again with this. */
  feedback?: string;
}

/** Why a call is made, and whether a new round asks the same question again or uses the recorded reply. */
const PURPOSES = {
  /** The item's own question. */
  attempt: { perRound: true },
  /** Asked by `invoke`. */
  step: { perRound: true },
  /** Asked about one part of a long document. */
  part: { perRound: true },
  /** Asked by a validator. */
  check: { perRound: false },
  /** Asked by a validator about a reviewer's value. */
  review: { perRound: false },
  /** A further answer to compare with, or asked by a `confidence` function. */
  confidence: { perRound: true },
  /** The item's question, put to the larger model because the first answer was doubtful. */
  escalation: { perRound: true },
  /** The item's question, put to the model that checks for a certificate. */
  certificate: { perRound: false },
  /** The item's question again, with reviewers' corrections among its examples. */
  mending: { perRound: true },
  /** The embedding of the item's row, or those of the examples that it was the first to need. */
  embedding: { perRound: false },
};
export type Purpose = keyof typeof PURPOSES;

export function isPerRound(purpose: Purpose): boolean {
  return PURPOSES[purpose].perRound;
}

/** Whether it was made of other calls: the parts', or those that an `invoke` asked. It costs nothing beyond them. */
export function isPipeline(reply: Reply): boolean {
  return reply.kind === 'parts' || (reply.kind !== 'model' && reply.pipeline === true);
}

/** Whether an identical request may be given this reply. An overflow tells of a window that may have been raised since. */
export function isReusable(reply: Reply): boolean {
  return reply.kind === 'model' && reply.cause !== 'context_overflow';
}

/** The same answer for another item, which pays nothing for it. */
export function reusedReply(reply: Reply): Reply {
  if (reply.kind !== 'model') return reply;
  const { costUsd, wouldCost, ...answer } = reply;
  const uncached = wouldCost?.uncached ?? wouldCost?.direct ?? costUsd;
  return { ...answer, usage: NO_USAGE, costUsd: 0, reused: true, ...(uncached ? { wouldCost: { uncached } } : {}) };
}

export function isReused(reply: Reply): boolean {
  return reply.kind === 'model' && reply.reused === true;
}

/** Null when it is unknown, as for a call that a task's own code made. */
export function costOf(reply: Reply): number | null {
  if (reply.kind === 'model') return reply.costUsd;
  return isPipeline(reply) || finishOf(reply) === 'none' ? 0 : null;
}

/** A verdict, and what was learned on the way to it. */
export interface Judgement extends Verdict {
  /** The answer as it was read, before the schema's defaults and transforms. */
  answer?: Json;
  /** The checked value. Only on `pass`, and only where it differs from `answer`. */
  value?: Json;
  /** What had to be mended to read the reply. */
  repairs?: readonly string[];
  /** Doubts beside the issues: fields that may have been bent to pass, or pages that were not read. */
  flags?: readonly Issue[];
  /** For a document that was split: the part that gave the value at each path. */
  origins?: readonly Span[];
  /** How sure the answer is. Only if the task has a signal, and the answer passed its checks. */
  rating?: Rating;
  /** Set when all of this is about the larger model's answer, and not the reply's own. */
  escalation?: Escalation;
  /** Equal for equal answers. */
  fingerprint?: string;
  /** The feedback for each part that is to be asked again, by its index. */
  partFeedback?: Record<number, string>;
  /** What a task's own `applyFeedback` made of the failure. */
  nextRequest?: Json;
  /** The failure's metadata, for the next attempt's `lastFailure`. */
  metadata?: Json;
}

/** A judgement before it is stored. */
export interface Judged extends Omit<Judgement, 'value'> {
  /** Set once the answer fits the schema, even if a validator then refuses it. */
  value?: unknown;
  /** All that was thrown, as it was thrown. */
  errors: readonly unknown[];
}

export function finishOf(reply: Reply): Finish {
  if (reply.kind === 'none') return reply.spendsAttempt ? 'done' : 'none';
  return reply.kind === 'model' ? reply.finish : 'done';
}

/** A reply as a person would read it. */
export function replyText(reply: Reply): string {
  if (reply.kind === 'none') return '';
  if (reply.kind === 'parts') return JSON.stringify({ column: reply.column, parts: reply.parts });
  if (reply.kind === 'stage') return typeof reply.reply === 'string' ? reply.reply : JSON.stringify(reply.reply);
  const calls = toolCallsOf(reply.parts).map((call) => `${call.name}(${call.arguments})`);
  return [textOf(reply.parts), ...calls].filter(Boolean).join('\n');
}

export function acceptedValue({ value, answer = null }: Judgement): Json {
  return value === undefined ? answer : value;
}
