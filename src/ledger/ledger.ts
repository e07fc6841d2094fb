import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely, sql } from 'kysely';
import { ServerDown, UsageError } from '../core/errors.js';
import { messageOf } from '../core/text.js';
import { keepPrivate, makePrivateFolder } from '../resilience/data-dir.js';
import { groupCommits, type Writer } from './database/commits.js';
import { isConnectionLost, reconnectingReader, rethrow } from './database/reconnect.js';
import { currentKey, type LedgerKind, migrate } from './migrate.js';
import type { Db, Tables } from './tables.js';

export interface LedgerOptions {
  dataDir: string;
  /** A `postgres://` URL. Without one, the ledger is a SQLite file in the data directory. */
  url?: string;
  /** Default true. When false, a missing SQLite ledger reads as an empty one, and no file is made. */
  create?: boolean;
}

/** The permanent record. The folders beside this file hold its queries, by what is stored: functions of a `Db`. */
export interface Ledger extends Writer {
  /** Random, and part of every workflow id, so that two ledgers on one cluster never meet. */
  readonly key: string;
  readonly kind: LedgerKind;
  readonly dataDir: string;
  /** For queries that change nothing. In PostgreSQL, one that loses its connection is made again. */
  readonly read: Db;
  close(): Promise<void>;
}

export async function openLedger(options: LedgerOptions): Promise<Ledger> {
  const kind = options.url ? 'postgres' : 'sqlite';
  if (options.url && !/^postgres(ql)?:\/\//.test(options.url))
    throw new UsageError(
      'The ledger URL must begin with postgres://. Leave it out to use SQLite in the data directory.',
    );

  let db: Db | undefined;
  try {
    db = await connect(options);
    const writer = await writerOf(db, kind);
    let key = await currentKey(db, kind);
    if (!key && kind === 'sqlite') await useWriteAheadLog(db);
    key ??= await writer.write((trx) => migrate(trx, kind));
    const read = kind === 'postgres' ? reconnectingReader(db) : db;
    return { key, kind, dataDir: options.dataDir, read, ...writer, close: db.destroy.bind(db) };
  } catch (error) {
    await db?.destroy();
    if (error instanceof UsageError) throw error;
    const where = options.url ? 'in PostgreSQL' : `in ${options.dataDir}`;
    const check = options.url
      ? 'that the server runs and the URL is right'
      : 'that the folder can be written and has room';
    const Failure = isConnectionLost(error) ? ServerDown : UsageError;
    throw new Failure(`Cannot open the ledger ${where}: ${messageOf(error) || 'no connection'}. Check ${check}.`);
  }
}

/** SQLite zeroes what is deleted, but its write-ahead log keeps the old pages for as long as anyone has the file open. */
export async function eraseDeleted({ kind, read }: Ledger): Promise<void> {
  if (kind === 'sqlite') await sql`pragma wal_checkpoint(truncate)`.execute(read);
}

async function connect({ dataDir, url, create = true }: LedgerOptions): Promise<Db> {
  if (url) return new Kysely<Tables>({ dialect: (await import('./database/postgres.js')).postgresDialect(url) });
  const path = join(dataDir, 'ledger.db');
  const { sqliteDialect } = await import('./database/sqlite.js');
  if (!create && !existsSync(path)) return new Kysely<Tables>({ dialect: sqliteDialect(':memory:') });
  makePrivateFolder(dataDir);
  const dialect = sqliteDialect(path);
  // The file is there now. SQLite gives its mode to the files that it makes beside it.
  keepPrivate(dataDir);
  return new Kysely<Tables>({ dialect });
}

/** The switch needs the file to itself and does not wait for it, so two first commands may have to take turns. */
async function useWriteAheadLog(db: Db): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await sql`pragma journal_mode = wal`.execute(db);
      return;
    } catch (error) {
      if (tries === 100 || !/locked|busy/i.test(messageOf(error))) throw error;
      await sleep(Math.random() * 50);
    }
  }
}

async function writerOf(db: Db, kind: LedgerKind): Promise<Writer> {
  // SQLite locks the whole file as a transaction begins, so all scopes may as well share it.
  if (kind === 'sqlite') return groupCommits(db, { withoutSync: (await import('./database/sqlite.js')).withoutSync });
  const { write, writeGrouped } = groupCommits(db, { lock: (await import('./database/postgres.js')).lockScope });
  return {
    write: (...args) => write(...args).catch(rethrow),
    writeGrouped: (...args) => writeGrouped(...args).catch(rethrow),
  };
}
