import { sql } from 'kysely';
import type { Db } from '../tables.js';

/**
 * An item may have calls that are not attempts, so `attempts` becomes `calls`, with a key of its own, and what was
 * `calls` becomes `claims`. The version that asked an old attempt was not kept; the one that judged it stands in.
 */
export async function callsByKey(db: Db): Promise<void> {
  const real = 'double precision';
  const call =
    'job text not null references jobs (key), seq integer not null, key text not null, round integer not null';
  const key = `round || '/' || number`;
  const kept = 'number, counted, input_tokens, output_tokens, cost_usd, duration_ms, recorded_at, judgement, reply';
  const statements = [
    `create table claims (
      ${call}, pool text not null, worker text not null, ticket text not null, reserved_usd ${real} not null,
      primary key (job, seq, key))`,
    `insert into claims select job, seq, ${key}, round, 'models', worker, '', reserved_usd from calls`,
    'drop table calls',
    `create table calls (
      ${call}, number integer not null, purpose text not null, task_name text not null, asked_by text not null,
      counted integer not null, input_tokens integer not null, output_tokens integer not null,
      cost_usd ${real}, duration_ms ${real} not null, recorded_at ${real} not null,
      task_version text, judgement text, reply text not null,
      primary key (job, seq, key))`,
    `insert into calls (job, seq, key, round, purpose, task_name, asked_by, task_version, ${kept})
      select job, seq, ${key}, round, 'attempt', jobs.task_name, coalesce(attempts.task_version, jobs.task_version),
        attempts.task_version, ${kept}
      from attempts join jobs on jobs.key = attempts.job`,
    'drop table attempts',
    ...['outage_usd', 'outage_at', 'min_reservation_usd'].map(
      (column) => `alter table jobs add column ${column} ${real} not null default 0`,
    ),
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
