import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Lets the lines of identical requests find each other, so that only one of them is sent. */
export async function cachedLines(db: Db): Promise<void> {
  await sql`alter table batch_lines add column cache_key text`.execute(db);
  await sql`create index batch_lines_by_cache_key on batch_lines (job, cache_key, state, seq)
    where cache_key is not null`.execute(db);
}
