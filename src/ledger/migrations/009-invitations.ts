import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Reviewers can have links of their own. */
export async function invitations(db: Db): Promise<void> {
  await sql`create table invitations (
    token_hash text primary key, name text not null, revoked integer not null)`.execute(db);
}
