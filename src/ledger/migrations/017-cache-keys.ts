import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Lets identical requests find each other. The calls of a task without `cache` have no key, and are in no index. */
export async function cacheKeys(db: Db): Promise<void> {
  for (const table of ['calls', 'claims']) {
    await sql.raw(`alter table ${table} add column cache_key text`).execute(db);
    await sql.raw(`create index ${table}_by_cache_key on ${table} (cache_key) where cache_key is not null`).execute(db);
  }
}
