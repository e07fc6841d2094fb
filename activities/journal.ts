import { type Admission, beginCalls, type CallClaim, type Recording, recordReplies } from '../src/ledger/calls.js';
import type { Db } from '../src/ledger/tables.js';

interface Page {
  recordings: Recording[];
  claims: CallClaim[];
  written: Promise<{ firsts: boolean[]; admissions: Admission[] }>;
}

/** Keeps a statement within both databases' limits on parameters. */
const MAX_ENTRIES = 500;

/** One job's way into the ledger for calls. The replies and claims that gather before a commit share its statements. */
export class Journal {
  #open: Page | undefined;

  constructor(private readonly write: <T>(work: (db: Db) => Promise<T>) => Promise<T>) {}

  async begin(claim: CallClaim): Promise<Admission> {
    const { claims, written } = this.#page();
    const at = claims.push(claim) - 1;
    return (await written).admissions[at] as Admission;
  }

  /** Resolves to whether this was the attempt's first reply. */
  async record(recording: Recording): Promise<boolean> {
    const { recordings, written } = this.#page();
    const at = recordings.push(recording) - 1;
    return (await written).firsts[at] as boolean;
  }

  #page(): Page {
    if (this.#open && this.#open.recordings.length + this.#open.claims.length < MAX_ENTRIES) return this.#open;
    const close = (): void => {
      if (this.#open === page) this.#open = undefined;
    };
    const page: Page = {
      recordings: [],
      claims: [],
      written: this.write(async (db) => {
        close();
        // Replies go first, since they free the room and the money that the claims need.
        return { firsts: await recordReplies(db, page.recordings), admissions: await beginCalls(db, page.claims) };
      }).finally(close),
    };
    this.#open = page;
    return page;
  }
}
