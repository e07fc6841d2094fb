import {
  type AliasedRawBuilder,
  type Insertable,
  PostgresIntrospector,
  PrimitiveValueListNode,
  sql,
  ValuesNode,
} from 'kysely';
import type { Db, Tables } from '../tables.js';

/**
 * Rows as a table named `given`, from which one statement writes many rows of `table`, each to values of its own.
 * All have the same columns in the same order. It may also hold a row of nulls: join on a key, or filter that out.
 */
export function given<Row extends object>(
  db: Db,
  table: keyof Tables,
  rows: readonly Row[],
): AliasedRawBuilder<Row, 'given'> {
  const columns = Object.keys(rows[0] ?? {});
  const names = sql.raw(columns.map((column, at) => `column${at + 1} as "${column}"`).join());
  const tuples = ValuesNode.create(rows.map((row) => PrimitiveValueListNode.create(Object.values(row))));
  // PostgreSQL takes a parameter for text, unless another row gives its column a type.
  const types = isPostgres(db) ? `, (${columns.map((column) => `(null::${table})."${column}"`)})` : '';
  const values = { toOperationNode: () => tuples };
  return sql<Row>`(select ${names} from (${values}${sql.raw(types)}) as tuples)`.as('given');
}

/**
 * Inserts rows that have the same columns in the same order. The `shared` values are sent once for all.
 * Kysely's own `values` takes longer over each cell than SQLite does.
 */
export async function insertMany<Table extends keyof Tables>(
  db: Db,
  table: Table,
  rows: readonly Partial<Insertable<Tables[Table]>>[],
  shared: Partial<Insertable<Tables[Table]>> = {},
): Promise<void> {
  const columns = Object.keys({ ...rows[0], ...shared }).map((column) => sql.id(column));
  await sql`insert into ${sql.table(table)} (${sql.join(columns)})
    select ${sql.join([sql`*`, ...Object.values(shared)])} from ${given(db, table, rows)}
    where ${columns[0]} is not null`.execute(db);
}

function isPostgres(db: Db): boolean {
  return db.introspection instanceof PostgresIntrospector;
}
