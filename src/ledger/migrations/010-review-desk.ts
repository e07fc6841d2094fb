import { sql } from 'kysely';
import { decode, encode } from '../encoding.js';
import type { Db } from '../tables.js';

/** Decisions can be listed by time and reviewer, workers say which passes they take, and jobs when they were last set up. */
export async function reviewDesk(db: Db): Promise<void> {
  const statements = [
    'alter table jobs add column saved_at double precision not null default 0',
    `create table assignments (
      job text not null references jobs (key) on delete cascade, pass text not null, worker text not null,
      refusal text not null, primary key (job, pass, worker))`,
    'alter table decisions add column made_revision integer',
    'alter table decisions add column made_by text',
    'alter table decisions add column made_at double precision',
    'create index decisions_made on decisions (job, decision_id, made_at, made_by) where made_at is not null',
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);

  for (const { record, ...key } of await db
    .selectFrom('decisions')
    .select(['job', 'seq', 'decision_id', 'record'])
    .execute()) {
    const { applied, action, revision, by, at } = decode(record);
    if (!applied) continue;
    const listed = action !== 'undo' && { made_by: encode(by), made_at: Date.parse(at) };
    const made = { made_revision: revision + 1, ...listed };
    await db
      .updateTable('decisions')
      .set(made)
      .where((eb) => eb.and(key))
      .execute();
  }
}
