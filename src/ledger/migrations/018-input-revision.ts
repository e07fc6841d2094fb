import { sql } from 'kysely';
import type { Db } from '../tables.js';

export async function inputRevision(db: Db): Promise<void> {
  await sql`alter table jobs add column input_revision integer not null default 0`.execute(db);
}
