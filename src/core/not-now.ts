import { recognizeAcrossCopies } from './errors.js';
import { messageOf } from './text.js';

const REASONS = {
  /** A person must act first, as for a bad key or a budget that is used up. `cause` says how. The job pauses. */
  blocked: 'No call can be made.',
  stopped: 'The job is paused, or the item has moved on.',
  /** The work should be started again, perhaps on another worker. */
  interrupted: 'The call was interrupted before it began.',
  /** Someone else is making the call, or has made it. The gate waits for that reply. */
  taken: 'The call is being made elsewhere.',
  /** The item leaves its lane, and comes back when the reply is recorded. */
  queued: 'The call waits for a provider batch.',
  /** Only recorded calls may be used, as in a preview. */
  unrecorded: 'It needs a new call.',
};

/** Work that cannot go on at present. It says nothing about the item, so it never becomes a verdict. */
export class NotNow extends Error {
  constructor(
    readonly reason: keyof typeof REASONS,
    cause?: unknown,
  ) {
    super(cause === undefined ? REASONS[reason] : messageOf(cause), { cause });
  }
}
recognizeAcrossCopies(NotNow, 'NotNow');

/** For trouble with the ledger, which is never the item's fault. */
export function interrupted(error: unknown): never {
  throw new NotNow('interrupted', error);
}
