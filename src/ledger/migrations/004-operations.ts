import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Adds `operations`, and clears the empty hints that were stored as they came, which is not JSON. */
export async function operations(db: Db): Promise<void> {
  await sql`create table operations (
    name text primary key, operation text,
    holder text, host text not null, pid integer not null, seen_at double precision not null)`.execute(db);
  await sql`update items set hint = null where hint = ''`.execute(db);
}
