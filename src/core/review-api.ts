import type { Decision } from './decision.js';
import type { ReviewGroup } from './views.js';

// What the calls of `Reviews` take and give. The page shares these types.

export type { GroupOutcome } from './decision.js';

export type GroupKey = Pick<ReviewGroup, 'rule' | 'field'>;

/** Given its `latest`, as `groups` lists it, a decision leaves out the items that have joined the group since. */
export type SeenGroup = GroupKey & Partial<Pick<ReviewGroup, 'latest'>>;

export interface ClaimOptions extends ViewOptions {
  by: string;
  /** How long the claim lasts. Default 5 minutes; claim again to keep it. */
  forMs?: number;
}

export interface GroupDecision extends Pick<Decision, 'by' | 'unproved' | 'reason' | 'hint' | 'decisionId'> {
  action: 'reject' | 'retry';
}

export interface Undo extends Pick<Decision, 'by' | 'unproved' | 'revision' | 'key' | 'reason' | 'decisionId'> {
  /** Refuses to take back a decision that is not provably `by`'s own. */
  ownOnly?: boolean;
}

export interface Reopening extends Omit<Undo, 'ownOnly'> {
  /** Without it, reopening a result that a certificate covers is refused, with the code `certified` and a warning. */
  voidCertificate?: boolean;
}

export interface GroupUndo extends Pick<Undo, 'by' | 'unproved' | 'reason' | 'ownOnly'> {
  /** The `decisionId` of the decision, as `decisions` and `show` list it. */
  of: string;
}

export interface ViewOptions {
  /**
   * Whether to start a workflow for each waiting item that has none, so that its `workflowId` takes the `decide`
   * signal. Default true, but for `next`. False is much quicker and needs no Temporal, but leaves such a `workflowId` null.
   */
  workflowIds?: boolean;
}

/** The header in which a screen says whose name it shows. The request is refused if someone else is signed in by now. */
export const SHOWN_NAME = 'Amends-Reviewer';
