import { sql } from 'kysely';
import type { Db } from '../tables.js';

/**
 * Until now every waiting item had a workflow, which also ran its retries, and `owed` marked the items whose workflows
 * had yet to act. Those workflows stay attached, their retries move to lanes, and the marks move to the outbox.
 */
export async function waitingRows(db: Db): Promise<void> {
  const flag = 'integer not null default 0';
  const statements = [
    `create table outbox (
      job text not null references jobs (key) on delete cascade, recipient text not null, seq integer not null,
      revision integer not null, leased_until double precision not null, primary key (job, recipient, seq))`,
    ...['has_workflow', 'alone', 'retrying'].map((column) => `alter table items add column ${column} ${flag}`),
    `update items set has_workflow = 1
      where workflow_id is not null and (owed > 0 or status in ('pending', 'in_review'))`,
    `update items set alone = 1 where workflow_id is not null and (
      workflow_id not like 'amends/%-' || job || '/%' or job in (select key from jobs where follows_task = 1))`,
    `update items set retrying = 1 where has_workflow = 1 and status = 'pending'`,
    `insert into outbox select job, 'workflow', seq, revision, 0 from items where owed > 0 and has_workflow = 1`,
    `insert into outbox select job, 'queue', seq, revision, 0 from items where owed > 0 and revision > 1`,
    'drop index items_owed',
    'drop index items_claimed',
    'alter table items drop column owed',
    'create index items_with_workflow on items (job, has_workflow, status, alone) where has_workflow = 1',
    'create index items_retrying on items (job, retrying, alone, seq) where retrying = 1',
    'create index items_by_group on items (job, review_group, seq, updated_at) where review_group is not null',
    'create index items_by_wait on items (job, has_workflow, updated_at) where review_group is not null',
    'create index decisions_by_id on decisions (job, decision_id)',
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
