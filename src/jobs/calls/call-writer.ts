import type { Judgement } from '../../core/reply.js';
import { type Judging, saveJudgements } from '../../ledger/attempts.js';
import { type Recording, recordReplies } from '../../ledger/calls.js';
import { type Admission, type Claim, claimCalls } from '../../ledger/claims.js';
import type { Db } from '../../ledger/tables.js';

interface Batch {
  recordings: Recording[];
  claims: Claim[];
  judgings: Judging[];
  written: Promise<{ firsts: boolean[]; admissions: Admission[]; judgements: Judgement[] }>;
}

/** Keeps a statement within both databases' limits on parameters. */
const MAX_ENTRIES = 500;

/** Writes one job's claims, replies and verdicts. Those that arrive before a commit share its statements. */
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

  /** Resolves to the judgement that stands. */
  async judge(judging: Judging): Promise<Judgement> {
    const { judgings, written } = this.#batch();
    const at = judgings.push(judging) - 1;
    return (await written).judgements[at] as Judgement;
  }

  #batch(): Batch {
    const open = this.#open;
    if (open && open.recordings.length + open.claims.length + open.judgings.length < MAX_ENTRIES) return open;
    const close = (): void => {
      if (this.#open === batch) this.#open = undefined;
    };
    const batch: Batch = {
      recordings: [],
      claims: [],
      judgings: [],
      written: this.write(async (db) => {
        close();
        // Replies go first, since they free the room and the money that the claims need.
        return {
          firsts: await recordReplies(db, batch.recordings),
          admissions: await claimCalls(db, batch.claims),
          judgements: await saveJudgements(db, batch.judgings),
        };
      }).finally(close),
    };
    this.#open = batch;
    return batch;
  }
}
