import type { ItemDetail, JobProgress } from '../../src/core/views.js';
import type { Sent } from '../decisions.js';
import type { Life } from '../rig.js';
import type { FaultTimes } from '../scenario.js';
import type { Trouble } from '../troubles.js';

// All that the checks go by. Times are milliseconds since 1970.

/** One request, as the model server saw it. */
export interface Call {
  at: number;
  /** Which process sent it, from 1. */
  life: number;
  budgetUsd: number;
  id: string;
  /** The reviewer's hint, which tells an item's rounds apart. Empty in the first. */
  hint: string;
  attempt: number;
  /** The marks of the earlier replies in its conversation. */
  quotes: string[];
  outcome: 'right' | 'wrong' | Trouble;
  /** Only a reply has one. */
  mark?: string;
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
  freezes: FaultTimes['freezes'];
  sent: Sent[];
  /** The marks that were in the ledger after any kill of the worker. */
  seenRecorded: string[];
  /** What the ledger says at the end. */
  progress: Pick<JobProgress, 'state' | 'counts' | 'costUsd' | 'lostUsd'>;
  items: ItemRecord[];
}
