import { slicesOf } from '../../core/lists.js';
import type { Db } from '../tables.js';

/** Writes many entries of one job in a few statements, and gives a result for each. */
export type WriteAll<Entry, Result> = (db: Db, entries: Entry[]) => Promise<readonly Result[]>;

export interface Writer {
  /**
   * Runs `work` atomically, with no other writer in any process, and resolves once it is on disk. `work` may
   * be run twice, and must wait for nothing but its queries.
   *
   * Work that keeps to one job's rows may give that job's key as its `scope`, and work on the rate limits `paces`.
   * In PostgreSQL it then runs beside the writers of other scopes.
   *
   * `expendable` work is such that a power cut may lose it. SQLite then does not wait for the disk on its account.
   */
  write<T>(work: (db: Db) => Promise<T>, scope?: string, options?: { expendable?: boolean }): Promise<T>;
  /**
   * Like `write`, but a job's entries that share a commit also share one run of `writeAll`. With `last`, that run
   * follows the commit's other work.
   */
  writeGrouped<Entry extends { job: string }, Result>(
    writeAll: WriteAll<Entry, Result>,
    entry: Entry,
    options?: { last?: boolean },
  ): Promise<Result>;
}

interface Write {
  writeAll: WriteAll<never, unknown>;
  entry?: unknown;
  scope: string | undefined;
  last?: boolean;
  expendable?: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Keeps a statement within both databases' limits on parameters. */
const MAX_GROUP = 500;

/** What one kind of database adds. */
interface Features {
  /** Gives each scope transactions of its own. */
  lock?(trx: Db, scope: string | undefined): Promise<void>;
  /** Runs a transaction whose commit does not wait for the disk. */
  withoutSync?(db: Db, transact: (db: Db) => Promise<void>): Promise<void>;
}

/** Writes that arrive together share one transaction, and so one wait for the disk. */
export function groupCommits(db: Db, { lock, withoutSync }: Features): Writer {
  /** The writes that wait, for each scope that has a commit due or under way. */
  const queues = new Map<string | undefined, Write[]>();

  async function commit(writes: Write[], scope: string | undefined): Promise<void> {
    let working = false;
    try {
      const results = new Map<Write, unknown>();
      const transact = (on: Db): Promise<void> =>
        on.transaction().execute(async (trx) => {
          await lock?.(trx, scope);
          working = true;
          for (const group of groupsOf(writes)) {
            const written = await (group[0] as Write).writeAll(trx, group.map(({ entry }) => entry) as never[]);
            for (const [at, write] of group.entries()) results.set(write, written[at]);
          }
          working = false;
        });
      await (withoutSync && writes.every(({ expendable }) => expendable) ? withoutSync(db, transact) : transact(db));
      for (const write of writes) write.resolve(results.get(write));
    } catch (error) {
      // Only a write's own failure is worth trying each alone. A database that is away would time out for each in turn.
      if (working && writes.length > 1) for (const write of writes) await commit([write], scope);
      else for (const { reject } of writes) reject(error);
    }
  }

  async function flush(waiting: Write[], scope: string | undefined): Promise<void> {
    await commit(waiting.splice(0), scope);
    if (waiting.length > 0) setImmediate(flush, waiting, scope);
    else queues.delete(scope);
  }

  function enqueue<T>(write: Omit<Write, 'resolve' | 'reject'>): Promise<T> {
    const scope = lock && write.scope;
    const waiting = queues.get(scope) ?? [];
    if (!queues.has(scope)) setImmediate(flush, waiting, scope);
    queues.set(scope, waiting);
    return new Promise<T>((resolve, reject) => waiting.push({ resolve, reject, ...write }));
  }

  return {
    write: (work, scope, options) => enqueue({ writeAll: async (trx) => [await work(trx)], scope, ...options }),
    writeGrouped: (writeAll, entry, options) => enqueue({ writeAll, entry, scope: entry.job, last: options?.last }),
  };
}

/** The writes that share a function and a scope, in the order in which those are run. */
function groupsOf(writes: readonly Write[]): Write[][] {
  const groups = new Map<Write['writeAll'], Map<Write['scope'], Write[]>>();
  for (const write of writes.toSorted((a, b) => Number(a.last ?? 0) - Number(b.last ?? 0))) {
    const byScope = groups.get(write.writeAll) ?? new Map<Write['scope'], Write[]>();
    const group = byScope.get(write.scope) ?? [];
    group.push(write);
    groups.set(write.writeAll, byScope.set(write.scope, group));
  }
  return [...groups.values()].flatMap((byScope) =>
    [...byScope.values()].flatMap((all) => [...slicesOf(all, MAX_GROUP)]),
  );
}
