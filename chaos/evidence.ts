import type { DecisionOutcome, DecisionRecord } from '../src/core/decision.js';
import type { ItemDetail, JobProgress } from '../src/core/views.js';

// All that the checks go by. Times are milliseconds since 1970.

/** One request, as the model server saw it. */
export interface Call {
  at: number;
  /** Which start of the worker sent it, from 1. */
  life: number;
  id: string;
  /** The reviewer's hint, which tells an item's rounds apart. Empty in the first. */
  hint: string;
  attempt: number;
  /** The marks of the earlier replies in its conversation. */
  quotes: string[];
  outcome: 'right' | 'wrong' | 'hang' | 'reset' | 'rate_limit';
  /** Only a reply has one. */
  mark?: string;
}

/** One start of `amends run`. */
export interface Life {
  budgetUsd: number;
  /** Whether it had called the model. */
  atWork: boolean;
  /** Set if it ended by itself. */
  exit?: { code: number | null; lastWords: string };
}

/** A decision as a reviewer sent it, with every answer that came back. */
export interface Sent extends Pick<DecisionRecord, 'action' | 'by' | 'revision' | 'decisionId' | 'value' | 'reason'> {
  id: string;
  hint?: string;
  answers: Pick<DecisionOutcome, 'applied' | 'repeated'>[];
}

export interface ItemRecord
  extends Pick<ItemDetail, 'id' | 'status' | 'value' | 'revision' | 'decidedBy' | 'decisions'> {
  history: { round: number; attempt: number; mark: string | undefined; at: number }[];
}

export interface Evidence {
  seed: number;
  inputIds: string[];
  calls: Call[];
  lives: Life[];
  /** When the worker was frozen. */
  freezes: { from: number; to: number }[];
  sent: Sent[];
  /** The marks that were in the ledger after any kill of the worker. */
  seenRecorded: string[];
  /** What the ledger says at the end. */
  progress: Pick<JobProgress, 'state' | 'counts' | 'costUsd' | 'lostUsd'>;
  items: ItemRecord[];
  /** The files of the data directory, and the log, that hold an API key. */
  filesWithKey: string[];
}
