import { sql } from 'kysely';
import type { Db } from '../tables.js';

const WATCHED = 'status, passed_at, flags, audit, review_group, decided_by';
const KEY = 'job, status, passed_at, flagged, audit, review_group, decided_by';

/** A job's items are counted as they change, so that its status reads a few rows however large it is. */
export async function tallies(db: Db, kind: 'sqlite' | 'postgres'): Promise<void> {
  const add = (rows: string): string => `insert into tallies (${KEY}, items, latest) ${rows}
    on conflict (${KEY}) do update set items = tallies.items + excluded.items,
    latest = case when excluded.latest > tallies.latest then excluded.latest else tallies.latest end`;
  const addOne = (row: string, items: number): string => add(`values (${keyOf(row)}, ${items}, ${row}.updated_at)`);
  const addAll = (table: string, sign = ''): string =>
    add(`select ${keyOf('i')}, ${sign}count(*), max(i.updated_at) from ${table} i group by 1, 2, 3, 4, 5, 6, 7`);

  // Items are deleted only with their job, which takes its tallies along.
  const triggers =
    kind === 'sqlite'
      ? [
          `create trigger tally_added after insert on items begin ${addOne('new', 1)}; end`,
          `create trigger tally_changed after update of ${WATCHED} on items
            begin ${addOne('old', -1)}; ${addOne('new', 1)}; end`,
        ]
      : [
          triggerFunction('tally_added', addAll('added')),
          `create trigger tally_added after insert on items referencing new table as added
            for each statement execute function tally_added()`,
          triggerFunction('tally_changed', `${addAll('earlier', '-')}; ${addAll('later')}`),
          `create trigger tally_changed after update on items referencing old table as earlier new table as later
            for each statement execute function tally_changed()`,
        ];
  const statements = [
    `create table tallies (
      job text not null references jobs (key) on delete cascade, status text not null, passed_at integer not null,
      flagged integer not null, audit text not null, review_group text not null, decided_by text not null,
      items integer not null, latest double precision not null, primary key (${KEY}))`,
    addAll('items'),
    ...triggers,
    "create index items_by_change on items (job, updated_at) where status <> 'pending'",
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

/** A key holds no null, as two nulls would never meet in one row. */
function keyOf(row: string): string {
  return `${row}.job, ${row}.status, coalesce(${row}.passed_at, 0), case when ${row}.flags is null then 0 else 1 end,
    coalesce(${row}.audit, ''), coalesce(${row}.review_group, 'null'), coalesce(${row}.decided_by, 'null')`;
}

function triggerFunction(name: string, body: string): string {
  return `create function ${name}() returns trigger language plpgsql set search_path = amends
    as $$ begin ${body}; return null; end $$`;
}
