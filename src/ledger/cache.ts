import type { Reply } from '../core/reply.js';
import { decode } from './encoding.js';
import type { Db } from './tables.js';

// The cache is the recorded calls themselves, found by their cache keys. So it goes with the jobs that hold them.

/** Any job's reply under this key. */
export async function findCached(db: Db, cacheKey: string): Promise<Reply | undefined> {
  const row = await db
    .selectFrom('calls')
    .select('reply')
    .where('cache_key', '=', cacheKey)
    .limit(1)
    .executeTakeFirst();
  return row && decode(row.reply);
}

/** Those of the keys that a row of the table has, in any job. */
export async function cacheKeysIn(
  db: Db,
  table: 'calls' | 'claims',
  cacheKeys: readonly string[],
): Promise<Set<string>> {
  if (cacheKeys.length === 0) return new Set();
  const rows = await db.selectFrom(table).select('cache_key').distinct().where('cache_key', 'in', cacheKeys).execute();
  return new Set(rows.map((row) => row.cache_key as string));
}
