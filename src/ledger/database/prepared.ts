import { type Compilable, type CompiledQuery, PostgresIntrospector } from 'kysely';
import type { Db } from '../tables.js';

/** Stands for an argument while a query is built. */
class Placeholder {
  constructor(readonly index: number) {}

  toJSON(): never {
    throw new TypeError("A prepared query's arguments can only be passed on as its parameters.");
  }

  [Symbol.toPrimitive] = this.toJSON;
}

/**
 * A query that is built once, since building one takes longer than SQLite takes to run it. It is for those that run for
 * each item. So all that varies, the time too, must be an argument, which `build` only passes on. A list may follow `in`.
 */
export function prepared<Args extends unknown[], Row>(
  build: (db: Db, ...args: Args) => Compilable<Row>,
): (db: Db, ...args: Args) => Promise<Row[]> {
  const queries = new Map<boolean, CompiledQuery<Row>>();

  function compile(db: Db, args: Args, isPostgres: boolean): CompiledQuery<Row> {
    const query = build(db, ...(args.map((_, index) => new Placeholder(index)) as Args)).compile();
    const list = isPostgres ? ' = any($1)' : ' in (select value from json_each($1))';
    return { ...query, sql: query.sql.replace(/ in (\?|\$\d+)/g, list) };
  }

  return async (db, ...args) => {
    const isPostgres = db.introspection instanceof PostgresIntrospector;
    const query = queries.get(isPostgres) ?? compile(db, args, isPostgres);
    queries.set(isPostgres, query);
    const parameters = query.parameters.map((parameter) => {
      const value = parameter instanceof Placeholder ? args[parameter.index] : parameter;
      return Array.isArray(value) && !isPostgres ? JSON.stringify(value) : value;
    });
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}
