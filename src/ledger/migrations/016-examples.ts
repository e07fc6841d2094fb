import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Jobs keep the worked examples that each run was given. */
export async function examples(db: Db): Promise<void> {
  const ofJob = 'references jobs (key) on delete cascade';
  const statements = [
    `create table example_sets (
      job text not null ${ofJob}, number integer not null, source text not null, stamp text not null,
      size integer not null, primary key (job, number))`,
    `create table examples (
      job text not null ${ofJob}, hash text not null, source text not null, first_set integer not null,
      last_set integer, approved_in text ${ofJob}, content text not null, primary key (job, hash, first_set))`,
    'create index examples_by_approval on examples (approved_in)',
    `create table example_pins (
      job text not null ${ofJob}, seq integer not null, round integer not null, number integer not null,
      primary key (job, seq, round))`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
