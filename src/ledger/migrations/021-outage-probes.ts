import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Counts an outage's probes, so that all workers together make only as many as the budget has kept room for. */
export async function outageProbes(db: Db): Promise<void> {
  await sql`alter table jobs add column outage_probes integer not null default 0`.execute(db);
}
