import { type Recording, recordReplies } from '../../ledger/calls.js';
import { type Admission, type Claim, claimCalls } from '../../ledger/claims.js';
import type { Db } from '../../ledger/tables.js';

interface Batch {
  recordings: Recording[];
  claims: Claim[];
  written: Promise<{ firsts: boolean[]; admissions: Admission[] }>;
}

/** Keeps a statement within both databases' limits on parameters. */
const MAX_ENTRIES = 500;

/** Writes one job's claims and replies. Those that arrive before a commit share its statements. */
export class CallWriter {
  #open: Batch | undefined;

  constructor(readonly write: <T>(work: (db: Db) => Promise<T>) => Promise<T>) {}

  async claim(claim: Claim): Promise<Admission> {
    const { claims, written } = this.#batch();
    const at = claims.push(claim) - 1;
    return (await written).admissions[at] as Admission;
  }

  /** Resolves to whether this was the call's first reply. */
  async record(recording: Recording): Promise<boolean> {
    const { recordings, written } = this.#batch();
    const at = recordings.push(recording) - 1;
    return (await written).firsts[at] as boolean;
  }

  #batch(): Batch {
    if (this.#open && this.#open.recordings.length + this.#open.claims.length < MAX_ENTRIES) return this.#open;
    const close = (): void => {
      if (this.#open === batch) this.#open = undefined;
    };
    const batch: Batch = {
      recordings: [],
      claims: [],
      written: this.write(async (db) => {
        close();
        // Replies go first, since they free the room and the money that the claims need.
        return { firsts: await recordReplies(db, batch.recordings), admissions: await claimCalls(db, batch.claims) };
      }).finally(close),
    };
    this.#open = batch;
    return batch;
  }
}
