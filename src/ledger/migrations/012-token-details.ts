import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Gives cached and reasoning tokens columns of their own, so that results can add them up without reading replies. */
export async function tokenDetails(db: Db, kind: string): Promise<void> {
  // PostgreSQL's JSON functions refuse a text that holds \u0000, as a reply may.
  const fromReply = (field: string): string =>
    kind === 'postgres'
      ? `coalesce(substring(reply from '"${field}":([0-9]+)')::integer, 0)`
      : `coalesce(json_extract(reply, '$.usage.${field}'), 0)`;
  const statements = [
    'alter table calls add column cached_tokens integer not null default 0',
    'alter table calls add column reasoning_tokens integer not null default 0',
    `update calls set cached_tokens = ${fromReply('cachedInputTokens')}, reasoning_tokens = ${fromReply('reasoningTokens')}
      where input_tokens > 0 and reply not like '%"cachedInputTokens":0,%"reasoningTokens":0}%'`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
