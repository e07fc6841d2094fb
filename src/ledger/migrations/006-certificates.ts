import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** The columns are described in `tables.ts`. */
export async function certificates(db: Db, kind: 'sqlite' | 'postgres'): Promise<void> {
  const bytes = kind === 'postgres' ? 'bytea' : 'blob';
  const ofCertificate = 'references certificates (job) on delete cascade';
  const statements = [
    'alter table items add column confidence double precision',
    'alter table items add column certifying integer not null default 0',
    `create table certificates (
      job text primary key references jobs (key) on delete cascade, state text not null, plan text not null,
      by_model text, voided_by text, undrawn integer not null default 0, sampling integer not null default 0)`,
    `create table rankings (
      job text primary key ${ofCertificate}, seed integer not null, seqs ${bytes} not null, sample ${bytes} not null)`,
    `create table checks (
      job text not null ${ofCertificate}, seq integer not null, rank integer not null, sampled integer not null,
      round integer not null, finding text, result text not null, primary key (job, seq))`,
    'create index checks_by_finding on checks (job, finding, sampled, rank)',
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
