import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** `items.owed` may be 2. What was 1 stays so: waking a workflow that is awake does no harm. */
export async function owedInTurn(db: Db): Promise<void> {
  await sql`drop index items_owed`.execute(db);
  await sql`create index items_owed on items (job, owed, status, seq) where owed > 0`.execute(db);
  await sql`create index items_claimed on items (job, claimed_until) where claimed_until > 0`.execute(db);
}
