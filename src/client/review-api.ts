import type { Decision, DecisionOutcome } from '../core/decision.js';
import type { FileRef } from '../core/item.js';
import type { ItemDetail, ReviewGroup, WaitingItem } from './views.js';

export type GroupKey = Pick<ReviewGroup, 'rule' | 'field'>;

export interface ClaimOptions {
  by: string;
  /** How long the claim lasts. Default 5 minutes; claim again to keep it. */
  forMs?: number;
}

export interface GroupOutcome {
  applied: number;
  /** How many had been decided in the meantime. */
  refused: number;
  /** How many were left alone, because others have them open. */
  claimed: number;
}

/** All that the review page does. An unknown job or item, or a malformed decision, is a `UsageError`. */
export interface Reviews {
  /** The items that wait, in the order that they joined the job. `after` is the id of the last item of the page before. */
  list(job: string, options?: { group?: GroupKey; after?: string; limit?: number }): Promise<WaitingItem[]>;
  /** The items that wait by rule and field, largest group first. */
  groups(job: string): Promise<ReviewGroup[]>;
  /** Claims the next item that nobody else holds. It lets go of `after`, starts past it, and wraps around. */
  next(job: string, options: ClaimOptions & { group?: GroupKey; after?: string }): Promise<ItemDetail | null>;
  /** Claims a waiting item unless someone else holds it. The result's `claim` says who does. */
  claim(job: string, id: string, options: ClaimOptions): Promise<ItemDetail>;
  release(job: string, id: string, options: { by: string }): Promise<void>;
  /** Resolves once the decision is applied or refused. A worker must be running. */
  decide(job: string, id: string, decision: Decision): Promise<DecisionOutcome>;
  /** Rejects or retries every item of a group, apart from those that others have claimed. Retries wait for a worker. */
  decideGroup(
    job: string,
    group: GroupKey,
    decision: Pick<Decision, 'by' | 'reason' | 'hint'> & { action: 'reject' | 'retry' },
  ): Promise<GroupOutcome>;
  /** Takes the last decision back, and the item waits again. `revision` is the one that the decision made. */
  undo(
    job: string,
    id: string,
    options: Pick<Decision, 'by' | 'revision' | 'reason' | 'decisionId'>,
  ): Promise<DecisionOutcome>;
  /** The image or PDF of an item, if it has one. */
  file(job: string, id: string): Promise<(FileRef & { data: Uint8Array }) | null>;
}
