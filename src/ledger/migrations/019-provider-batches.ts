import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** The columns are described in `batch-tables.ts`. */
export async function providerBatches(db: Db): Promise<void> {
  const real = 'double precision';
  const flag = 'integer not null default 0';
  const job = 'job text not null references jobs (key) on delete cascade';
  const statements = [
    `alter table jobs add column batching_since ${real}`,
    `create table batches (
      ${job}, key text not null, number integer not null, route text not null, account text not null,
      state text not null, provider_id text, worker text, lines integer not null, finished integer,
      reserved_usd ${real} not null, cut_by_budget ${flag}, cancel_wanted ${flag}, problem text,
      created_at ${real} not null, absent_since ${real}, ended_at ${real},
      primary key (job, key))`,
    `create table batch_lines (
      ${job}, seq integer not null, key text not null, state text not null, batch text,
      revision integer not null, saved_at ${real} not null, route text not null, follows_up integer not null,
      bytes integer not null, worst_case_usd ${real} not null, task_name text not null, about text not null,
      failures ${flag}, direct ${flag}, allowance_usd ${real}, least_output integer, was_cut_off ${flag},
      primary key (job, seq, key))`,
    `create table batch_bodies (
      ${job}, seq integer not null, key text not null, body text not null, primary key (job, seq, key))`,
    `create table batch_trials (
      ${job}, key text not null, prefix text not null, surplus_tokens integer not null, primary key (job, key))`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
