import type { Row } from '../../core/item.js';
import { attemptsByItem, type StoredAttempt } from '../../ledger/attempts.js';
import { askedByItem, type StoredCall } from '../../ledger/calls.js';
import { type Item, pagesOfItems, readInputs } from '../../ledger/items.js';
import type { Job } from '../../ledger/jobs.js';
import type { Db } from '../../ledger/tables.js';

export interface History {
  item: Item;
  /** Over all rounds, oldest first. */
  attempts: StoredAttempt[];
  /** Its other calls, made with `ask`. */
  asked: StoredCall[];
  input?: Row;
}

/** Replies and inputs can be megabytes each. */
const PAGE_ITEMS = 100;

/** Every item of a job with its attempts, streamed. */
export async function* historiesOf(db: Db, job: Job, { withInput = false } = {}): AsyncGenerator<History> {
  for await (const items of pagesOfItems(db, job.key, PAGE_ITEMS)) {
    const seqs = items.map(({ seq }) => seq);
    const attempts = await attemptsByItem(db, job.key, seqs);
    const asked = await askedByItem(db, job.key, seqs);
    const inputs = withInput ? await readInputs(db, job.key, seqs) : undefined;
    for (const item of items)
      yield {
        item,
        attempts: attempts.get(item.seq) ?? [],
        asked: asked.get(item.seq) ?? [],
        input: inputs?.get(item.seq),
      };
  }
}

export function isFinished({ status }: Item): boolean {
  return status !== 'pending' && status !== 'cancelled';
}
