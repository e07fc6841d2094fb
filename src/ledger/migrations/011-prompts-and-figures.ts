import { sql } from 'kysely';
import type { Db } from '../tables.js';

/**
 * Adds the prompts as they were sent, and corrects two stored figures. `passed_at` counted replies to an earlier input,
 * and was lost by an audit that confirmed it. A reply without usage marked its whole job as having no price.
 */
export async function promptsAndFigures(db: Db): Promise<void> {
  const job = 'job text not null references jobs (key) on delete cascade';
  const replies = 'select count(*) from calls where calls.job = items.job and calls.seq = items.seq and counted = 1';
  const calls = 'from calls where calls.job = jobs.key';
  const unmetered = `input_tokens + output_tokens = 0 and reply like '{"kind":"model"%'`;
  const statements = [
    `create table instructions (${job}, hash text not null, content text not null, primary key (job, hash))`,
    `create table prompts (
      ${job}, seq integer not null, key text not null, instructions text not null, messages text not null,
      primary key (job, seq, key))`,
    `update items set passed_at = passed_at - (${replies} and calls.round < items.first_round)
      where passed_at is not null and first_round > 1`,
    `update items set passed_at = (${replies} and calls.round >= items.first_round)
      where passed_at is null and (audit = 'waiting' or (audit = 'right' and status = 'approved'))`,
    'alter table jobs add column unmetered integer not null default 0',
    `update jobs set
      unmetered = (select count(*) ${calls} and cost_usd is null and ${unmetered}),
      unpriced = case when exists (select 1 ${calls} and cost_usd is null and not (${unmetered})) then 1 else 0 end,
      lost_usd = spent_usd - (select coalesce(sum(cost_usd), 0) ${calls})
      where unpriced = 1`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
