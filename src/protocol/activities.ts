import type { DecisionOutcome, IdentifiedDecision } from '../core/decision.js';
import type { ResultRow, Row, Status } from '../core/item.js';
import type { Attempt } from '../core/loop.js';
import type { Ending, Finish, Policy, Step } from '../core/policy.js';
import type { Verdict } from '../core/verdict.js';

/** Whose work a group of steps is. `job` is the job's key. */
export interface Scope {
  job: string;
  /** Bulk work is for one version of the task. Reviewers' retries, and items started alone, take the current one. */
  version?: string;
}

/** A job has two passes. Reviewers' retries have their own, so that they can run while the bulk work is stopped. */
export type Pass = 'bulk' | 'retries';

export function passOf({ version }: Scope): Pass {
  return version === undefined ? 'retries' : 'bulk';
}

/** An item in one round. Its input stays in the ledger. */
export interface ItemRef {
  seq: number;
  revision: number;
  round: number;
}

export interface AttemptRef extends ItemRef {
  attempt: number;
}

export interface InvokeRequest extends AttemptRef, Step {
  /** The round's earlier attempts whose replies and feedback make up the conversation. */
  corrections: number[];
}

/** A reply as a workflow holds it. The ledger has all of it. */
export interface ReplySummary {
  finish: Finish;
  model?: string;
  /** The limit that was sent, if it was not the one asked for. The next attempt's goes by it. */
  outputLimit?: number;
  /** At most a couple of KB. */
  text: string;
}

/** A verdict as a workflow holds it, with long texts and lists cut short. */
export interface VerdictSummary extends Verdict {
  /** For an item's own workflow, if the round has ended with this verdict: where the item stands now. */
  state?: ItemState;
  fingerprint?: string;
  /** The round's ending was stored with it. */
  settled?: true;
}

export type AttemptSummary = Attempt<ReplySummary, VerdictSummary>;

/** `stopped`: the job is paused, or the item has moved on. Null: not finished yet, so ask again. */
export type Answer<T> = T | 'stopped' | null;

export interface Settlement extends AttemptRef {
  ending: Ending;
}

export interface LanePage {
  items: ItemRef[];
  policy: Policy;
  /** How many items the lane should keep open. */
  window: number;
}

export interface ItemAddress {
  job: string;
  seq: number;
}

/** A decision that a client has left to a worker. */
export interface ForwardedDecision {
  seq: number;
  decision: IdentifiedDecision;
}

/** An item that a user starts, alone or as a child. */
export interface NewItem {
  /** The name of a task that the worker has. The item belongs to the job of that name. */
  task: string;
  input: Row;
  /** Default: the workflow's id. An id that the job has settled gives its result again, with no call. */
  id?: string;
}

export interface ItemResult extends ResultRow {
  /** The value was too large for Temporal to carry, so it is null here. The ledger has it. */
  valueInLedger?: true;
}

/** Enough of an item to answer the `conversation` query. */
export interface ItemSnapshot extends ItemRef {
  id: string;
  status: Status;
  hint: string | null;
  /** The latest judged attempts of its round. */
  history: readonly AttemptSummary[];
}

/** What the ledger says of an item that has a workflow of its own. */
export interface ItemState extends ItemSnapshot {
  /** False if the item has no workflow, or another than the one that asks. */
  owned: boolean;
  /** It is pending, and a lane runs its round. */
  inLane?: boolean;
  policy: Policy;
  /** When its wait for review ends, in milliseconds since 1970. */
  deadline: number | null;
  result: ItemResult;
}

export interface Admission extends ItemAddress {
  /** It spares the workflow its first `syncItem`. Earlier releases gave none. */
  state?: ItemState;
}

export interface SessionAddress {
  /** The name of a session that the worker has, and of the job that its turns belong to. */
  name: string;
  sessionId: string;
}

export interface DueTurn {
  number: number;
  itemId: string;
}

/** Whether a step has more tool calls that can run now. */
export type ToolsLeft = 'some' | 'none';

/** The activities. Their prefix keeps them apart from a user's own in one worker. */
export interface Activities {
  /** How many lanes the job needs, or 0 when it is paused or nothing waits for one. */
  'amends.planPass'(scope: Scope): Promise<number>;
  'amends.nextItems'(scope: Scope, share: { lane: number; lanes: number; after: number }): Promise<LanePage | null>;
  /** Calls the model for each request, unless the ledger has the reply already. */
  'amends.invoke'(scope: Scope, requests: InvokeRequest[]): Promise<Answer<ReplySummary>[]>;
  'amends.validate'(scope: Scope, attempts: AttemptRef[]): Promise<Answer<VerdictSummary>[]>;
  /** Records how rounds ended, and signals the review queue. */
  'amends.settle'(scope: Scope, settlements: Settlement[]): Promise<void>;
  /** Polls, collects and sends provider batches. Returns the ms to wait before the next step, or null when it is the lanes' turn. */
  'amends.advanceBatches'(scope: Scope, afterLanes: boolean): Promise<number | null>;

  'amends.admit'(item: NewItem): Promise<Admission>;
  /** Reads the item, and sends the signals that its changes call for. Null if its job is purged. */
  'amends.syncItem'(address: ItemAddress): Promise<ItemState | null>;
  'amends.decide'(address: ItemAddress, decision: IdentifiedDecision): Promise<DecisionOutcome>;
  'amends.decideAll'(jobKey: string, decisions: ForwardedDecision[]): Promise<DecisionOutcome[]>;
  /** Closes an open item with no decision. */
  'amends.close'(
    address: ItemAddress,
    revision: number,
    cause: 'deadline' | 'cancelled',
  ): Promise<'refused' | undefined>;
  /** Closes the items whose review deadline has passed, and returns the next deadline. */
  'amends.expire'(jobKey: string): Promise<number | null>;
  'amends.nextTurn'(address: SessionAddress): Promise<DueTurn | null>;
  /** Runs each step's next tool call, with its hooks. A call whose result is recorded is not run again. */
  'amends.runTool'(scope: Scope, steps: AttemptRef[]): Promise<Answer<ToolsLeft>[]>;
}
