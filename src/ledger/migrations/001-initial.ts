import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** The columns are described in `tables.ts`. */
export async function initial(db: Db, kind: 'sqlite' | 'postgres'): Promise<void> {
  const real = 'double precision';
  const item = 'job text not null references jobs (key), seq integer not null';
  const attempt = `${item}, round integer not null, number integer not null`;
  const statements = [
    `create table jobs (
      key text primary key, ledger text not null, name text not null unique,
      task_name text not null, task_version text not null, task_path text not null,
      settings text not null, spec text not null, review_queue text not null, follows_task integer not null,
      pause text, sample_rank integer,
      spent_usd ${real} not null default 0, lost_usd ${real} not null default 0,
      unpriced integer not null default 0, simulated integer not null default 0,
      recent text not null default '', created_at ${real} not null)`,
    `create table items (
      ${item}, id text not null, position integer not null, rank integer not null, input_hash text not null,
      status text not null, revision integer not null default 1, operation text,
      round integer not null default 1, first_round integer not null default 1,
      workflow_id text, owed integer not null default 0,
      value text, issues text, flags text, passed_at integer, task_version text, decided_by text,
      hint text, overrides text, review_group text, audit text,
      claimed_by text, claimed_until ${real} not null default 0, updated_at ${real} not null,
      primary key (job, seq))`,
    'create unique index items_by_id on items (job, id)',
    'create index items_by_position on items (job, position)',
    'create index items_by_status on items (job, status, seq)',
    'create index items_owed on items (job, owed, seq) where owed = 1',
    `create table inputs (${item}, content text not null, primary key (job, seq))`,
    `create table files (
      job text not null references jobs (key), sha256 text not null,
      data ${kind === 'postgres' ? 'bytea' : 'blob'} not null, primary key (job, sha256))`,
    `create table attempts (
      ${attempt}, counted integer not null, input_tokens integer not null, output_tokens integer not null,
      cost_usd ${real}, duration_ms ${real} not null, recorded_at ${real} not null,
      task_version text, judgement text, reply text not null,
      primary key (job, seq, round, number))`,
    `create table calls (
      ${attempt}, worker text not null, reserved_usd ${real} not null, primary key (job, seq, round, number))`,
    `create table workers (id text primary key, host text not null, pid integer not null, seen_at ${real} not null)`,
    `create table decisions (
      ${item}, decision_id text not null, ordinal integer not null, record text not null,
      primary key (job, seq, decision_id))`,
    `create table turns (
      name text not null, session_id text not null, number integer not null,
      turn_id text not null, item_id text not null, text text not null, state text,
      primary key (name, session_id, number), unique (name, session_id, turn_id), unique (name, item_id))`,
    `create table tool_entries (${item}, ordinal integer not null, entry text not null, primary key (job, seq, ordinal))`,
    `create table paces (job text not null, name text not null, free_at ${real} not null, primary key (job, name))`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
