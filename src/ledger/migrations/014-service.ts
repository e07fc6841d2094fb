import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Jobs say whether they have a webhook, and a file can wait for the item that it was passed with. */
export async function service(db: Db, kind: 'sqlite' | 'postgres'): Promise<void> {
  const statements = [
    'alter table jobs add column has_webhook integer not null default 0',
    `create table uploads (
      name text not null, sha256 text not null,
      data ${kind === 'postgres' ? 'bytea' : 'blob'} not null, primary key (name, sha256))`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
