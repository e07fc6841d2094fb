import { type AliasedRawBuilder, PostgresIntrospector, PrimitiveValueListNode, sql, ValuesNode } from 'kysely';
import type { Db, Tables } from './tables.js';

/**
 * Rows as a table named `given`, from which one statement updates many rows of `table`, each to values of its own.
 * All have the same columns in the same order. Join it on a key, for it may also hold a row of nulls.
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

function isPostgres(db: Db): boolean {
  return db.introspection instanceof PostgresIntrospector;
}
