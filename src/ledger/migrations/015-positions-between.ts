import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** An item's position may lie between two whole numbers. SQLite allows that as it is. */
export async function positionsBetween(db: Db, kind: 'sqlite' | 'postgres'): Promise<void> {
  if (kind === 'postgres') await sql`alter table items alter column position type double precision`.execute(db);
}
