import type { Db } from './tables.js';

export type Writer = <T>(work: (db: Db) => Promise<T>, scope?: string) => Promise<T>;

interface Write {
  work(db: Db): Promise<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Writes of one scope that arrive together share one transaction, and so one wait for the disk. */
export function groupCommits(db: Db, lock?: (trx: Db, scope: string | undefined) => Promise<void>): Writer {
  /** The writes that wait, for each scope that has a commit due or under way. */
  const queues = new Map<string | undefined, Write[]>();

  async function commit(writes: Write[], scope: string | undefined): Promise<void> {
    let working = false;
    try {
      const results = await db.transaction().execute(async (trx) => {
        await lock?.(trx, scope);
        working = true;
        const results: unknown[] = [];
        for (const { work } of writes) results.push(await work(trx));
        working = false;
        return results;
      });
      for (const [at, { resolve }] of writes.entries()) resolve(results[at]);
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

  return <T>(work: (db: Db) => Promise<T>, scope?: string) =>
    new Promise<T>((resolve, reject) => {
      const waiting = queues.get(scope) ?? [];
      if (!queues.has(scope)) setImmediate(flush, waiting, scope);
      queues.set(scope, waiting);
      waiting.push({ work, resolve, reject });
    });
}
