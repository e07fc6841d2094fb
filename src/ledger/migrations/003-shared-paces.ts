import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Rate limits were kept for each job, and now hold over all. A row matters for seconds, so none is carried over. */
export async function sharedPaces(db: Db): Promise<void> {
  await sql`drop table paces`.execute(db);
  await sql`create table paces (name text primary key, free_at double precision not null)`.execute(db);
}
