import type { Certificate } from './certify/certificate.js';
import type { Usage } from './conversation.js';
import type { Cause, DecisionRecord } from './decision.js';
import type { Evidence, ResultRow, Row, Status } from './item.js';
import type { Json, JsonSchema } from './json.js';
import type { Finish } from './policy.js';
import type { Purpose } from './reply.js';
import type { Issue, VerdictKind } from './verdict.js';
import type { WorkState } from './work-state.js';

// What the client returns, and so what `--json` prints and the review API serves. All times are ISO 8601.

export interface JobProgress {
  job: string;
  /**
   * `open`: items are pending, whether or not a worker is at them, or an operation such as a load is under way.
   * `sampled`: a pilot is done, and the rest is pending.
   * `in_review`: only reviews are left.
   */
  state: 'open' | 'sampled' | 'paused' | 'cancelled' | 'in_review' | 'done';
  /** Why it is paused, and what to do. The code is `unfinished` after an operation that was cut short. */
  pause: { code: string; message: string } | null;
  total: number;
  /** They add up to `total`. */
  counts: Record<Status, number>;
  /** Of recorded replies. Null when a price is unknown. */
  costUsd: number | null;
  /** The worst case of calls whose replies never came. It counts against the budget. */
  lostUsd: number;
  budgetUsd: number | null;
  /** Whether any of its replies came from the simulated model. */
  simulated: boolean;
}

export interface JobStatus extends JobProgress, WorkState {
  task: { name: string; version: string; path: string | null };
  models: string[];
  createdAt: string;
  /** How many accepted items passed at their first attempt, their second, and so on. */
  passedAtAttempt: number[];
  /** How many accepted values may have been bent to pass. */
  flagged: number;
  /** At the pace of the last minute. Null when nothing is pending or nothing moves. */
  secondsLeft: number | null;
  /** Null until one is asked for. */
  certificate: Certificate | null;
  /** Null when no item has been sent for audit. The interval is Wilson's, at 95%. */
  audit: {
    waiting: number;
    checked: number;
    wrong: number;
    errorRate: number | null;
    interval: [number, number] | null;
  } | null;
}

export interface AttemptView {
  round: number;
  attempt: number;
  /** Null when the task made the call itself, or no reply came. */
  model: string | null;
  reply: string;
  finish: Finish;
  /** Null until the reply is judged. */
  verdict: VerdictKind | null;
  /** The answer as it was read; absent when there was none. */
  answer?: Json;
  issues: readonly Issue[];
  feedback: string | null;
  repairs: readonly string[];
  usage: Usage;
  costUsd: number | null;
  durationMs: number;
  at: string;
}

/** A call that an item's task made with `ask`. */
export interface CallView extends Omit<AttemptView, 'verdict' | 'answer' | 'issues' | 'feedback' | 'repairs'> {
  /** The attempt that it was first made for. 0 for a reviewer's value. */
  attempt: number;
  purpose: Purpose;
  /** The task that was asked. */
  task: string;
  /** The version of the job's task that asked. */
  askedBy: string;
}

export interface Claim {
  by: string;
  until: string;
}

export interface WaitingItem {
  id: string;
  /** Names the very item, as its id cannot once the job is purged and run again. Send it back with a decision. */
  key: string;
  status: 'in_review';
  revision: number;
  /** Takes the `decide` signal and update. Null if it has no workflow, and none was asked for. */
  workflowId: string | null;
  issues: readonly Issue[];
  /** It passed its checks, and was drawn for audit. */
  audit: boolean;
  /** It is a session's held tool call. Its turn goes on with the decision, which cannot be taken back. */
  session: boolean;
  claim: Claim | null;
  since: string;
}

export interface ReviewGroup {
  rule: string;
  /** Such as `lines[].price`; empty for the answer as a whole. */
  field: string;
  count: number;
  /** When the last of them began to wait. */
  latest: string;
}

export interface ItemDetail extends ResultRow {
  job: string;
  /** Names the very item, as its id cannot once the job is purged and run again. Send it back with a decision. */
  key: string;
  revision: number;
  /** Why it last changed. Null if it has not. */
  cause: Cause | null;
  workflowId: string | null;
  round: number;
  input: Row;
  schema: JsonSchema | null;
  /** What a reviewer starts from: the best attempt's answer, or a value that was approved and taken back. */
  draft: { value: Json; issues: readonly Issue[] } | null;
  /** Where the value's fields, or the draft's, stand in the input. */
  spans: readonly Evidence[];
  history: AttemptView[];
  calls: CallView[];
  decisions: DecisionRecord[];
  hint: string | null;
  audit: 'waiting' | 'right' | 'wrong' | null;
  claim: Claim | null;
  deadline: string | null;
  /** It is a session's turn. That goes on with a decision, which cannot be taken back. */
  session: boolean;
  simulated: boolean;
}
