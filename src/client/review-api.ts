import type { Decision } from '../core/decision.js';
import type { ReviewGroup } from './views.js';

// What the calls of `Reviews` take and give. The page shares these types.

export type GroupKey = Pick<ReviewGroup, 'rule' | 'field'>;

/** Given its `latest`, as `groups` lists it, a decision leaves out the items that have joined the group since. */
export type SeenGroup = GroupKey & Partial<Pick<ReviewGroup, 'latest'>>;

export interface ClaimOptions {
  by: string;
  /** How long the claim lasts. Default 5 minutes; claim again to keep it. */
  forMs?: number;
}

export interface GroupDecision extends Pick<Decision, 'by' | 'reason' | 'hint' | 'decisionId'> {
  action: 'reject' | 'retry';
}

export type Undo = Pick<Decision, 'by' | 'revision' | 'reason' | 'decisionId'>;

export interface GroupUndo extends Pick<Decision, 'by' | 'reason'> {
  /** The `decisionId` of the group's decision. `show` lists it with each of the items. */
  of: string;
}

export interface GroupOutcome {
  applied: number;
  /** How many had changed in the meantime. */
  refused: number;
  /** How many were left alone, because others have them open. */
  claimed: number;
}
