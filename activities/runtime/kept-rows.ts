import type { Row } from '../../src/core/item.js';
import type { Item } from '../../src/ledger/items/items.js';
import type { AttemptRef, ReplySummary } from '../../src/protocol/activities.js';

export interface KeptRow {
  item: Item;
  input: Row;
  reply: ReplySummary;
}

/** A step that comes later than this, or on another worker, reads the ledger. */
const KEEP_MS = 5000;

/** The rows whose replies have just been recorded, until they are judged. Nothing in one changes within a revision. */
export class KeptRows {
  readonly #rows = new Map<string, { row: KeptRow; expiry: NodeJS.Timeout }>();

  keep(job: string, attempt: AttemptRef, row: KeptRow): void {
    this.take(job, attempt);
    const expiry = setTimeout(() => this.take(job, attempt), KEEP_MS).unref();
    this.#rows.set(nameOfAttempt(job, attempt), { row, expiry });
  }

  replyTo(job: string, attempt: AttemptRef): ReplySummary | undefined {
    return this.#rows.get(nameOfAttempt(job, attempt))?.row.reply;
  }

  take(job: string, attempt: AttemptRef): KeptRow | undefined {
    const name = nameOfAttempt(job, attempt);
    const kept = this.#rows.get(name);
    this.#rows.delete(name);
    clearTimeout(kept?.expiry);
    return kept?.row;
  }
}

export function nameOfAttempt(job: string, { seq, round, attempt, revision }: AttemptRef): string {
  return `${job}-${seq}-${round}-${attempt}@${revision}`;
}
