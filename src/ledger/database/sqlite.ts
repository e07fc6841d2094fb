import {
  type BinaryOperationNode,
  type DatabaseConnection,
  type Dialect,
  OperatorNode,
  PrimitiveValueListNode,
  SqliteDialect,
  SqliteDriver,
  SqliteQueryCompiler,
  type SqliteStatement,
  sql,
} from 'kysely';
import Database from 'libsql';
import type { Db } from '../tables.js';

const BUSY_TIMEOUT_MS = 60_000;
const CACHE_KB = 16_000;
const MAX_CACHED_STATEMENTS = 500;

/** Kysely's SQLite dialect over libsql, with prepared statements kept and writers taking the lock up front. */
export function sqliteDialect(path: string): Dialect {
  const database = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  // FULL, as Temporal's own file is: after a power cut no workflow may be ahead of the ledger.
  database.exec('pragma synchronous = full; pragma foreign_keys = on; pragma secure_delete = on');
  // On a Mac, a plain sync leaves the data in the drive's cache.
  database.exec('pragma fullfsync = on');
  // A statement that writes many rows keeps an undo log, which would otherwise spill into a temporary file.
  database.exec(`pragma temp_store = memory; pragma cache_size = -${CACHE_KB}`);

  const statements = new Map<string, SqliteStatement>();
  const adapted = {
    close: (): void => void database.close(),
    prepare(sql: string): SqliteStatement {
      const statement = statements.get(sql) ?? adapt(database.prepare(sql));
      if (statements.size >= MAX_CACHED_STATEMENTS) statements.clear();
      statements.set(sql, statement);
      return statement;
    },
  };

  class ImmediateDriver extends SqliteDriver {
    #lastInLine = Promise.resolve();
    #wakeNext = (): void => {};

    /** Queries take the one connection in turn. Kysely's own lock wakes all that wait each time, which is quadratic. */
    override async acquireConnection(): Promise<DatabaseConnection> {
      const before = this.#lastInLine;
      let done = (): void => {};
      this.#lastInLine = new Promise((resolve) => {
        done = resolve;
      });
      await before;
      this.#wakeNext = done;
      return super.acquireConnection();
    }

    override async releaseConnection(): Promise<void> {
      await super.releaseConnection();
      this.#wakeNext();
    }

    override async beginTransaction(): Promise<void> {
      database.exec('begin immediate');
    }

    /** SQLite rolls back by itself on a full disk, and a failed second rollback would hide that cause. */
    override async rollbackTransaction(): Promise<void> {
      if (database.inTransaction) database.exec('rollback');
    }
  }
  const config = { database: adapted };
  return Object.assign(new SqliteDialect(config), {
    createDriver: () => new ImmediateDriver(config),
    createQueryCompiler: () => new Compiler(),
  });
}

/** It holds the connection meanwhile, so no other commit goes unsynced. The next one syncs this one too. */
export function withoutSync(db: Db, transact: (db: Db) => Promise<void>): Promise<void> {
  return db.connection().execute(async (held) => {
    try {
      await sql`pragma synchronous = normal`.execute(held);
      await transact(held);
    } finally {
      await sql`pragma synchronous = full`.execute(held);
    }
  });
}

/** libsql gives a row as a list in half the time that it takes to make an object of it. */
function adapt(statement: Database.Statement): SqliteStatement {
  const names = statement.columns().map(({ name }) => name);
  const blank = Object.fromEntries(names.map((name): [string, unknown] => [name, null]));
  if (names.length > 0) statement.raw();
  function toRow(cells: unknown): object {
    const row = { ...blank };
    for (let at = 0; at < names.length; at++) {
      const cell = (cells as unknown[])[at];
      if (cell !== null) row[names[at] as string] = cell;
    }
    return row;
  }
  const all = (parameters: readonly unknown[]): object[] => statement.all(parameters).map(toRow);
  return {
    reader: names.length > 0,
    all,
    run: (parameters) => statement.run(parameters),
    iterate: (parameters) => all(parameters).values(),
  };
}

/** Passes the whole numbers after an `in` as one parameter, so that one statement serves every length of list. */
class Compiler extends SqliteQueryCompiler {
  protected override visitBinaryOperation(node: BinaryOperationNode): void {
    const { leftOperand, operator, rightOperand: list } = node;
    const isIn = OperatorNode.is(operator) && operator.operator === 'in';
    if (isIn && PrimitiveValueListNode.is(list) && list.values.every(Number.isInteger)) {
      this.visitNode(leftOperand);
      this.append(' in (select value from json_each(');
      this.appendValue(JSON.stringify(list.values));
      this.append('))');
    } else super.visitBinaryOperation(node);
  }
}
