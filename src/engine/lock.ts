import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';

export type Unlock = () => void;

const BEGIN = {
  shared: 'BEGIN; SELECT 1 FROM sqlite_master',
  exclusive: 'BEGIN EXCLUSIVE',
};
const POLL_MS = 10;

/**
 * Locks a file, or returns undefined if a conflicting lock is still held after `blockMs`. The lock is an open
 * transaction on an empty SQLite database, so the operating system drops it the moment its holder dies.
 */
export function tryLock(path: string, mode: keyof typeof BEGIN, blockMs = 0): Unlock | undefined {
  const db = new Database(path);
  try {
    // With no journal, locking writes nothing and so works on a full disk.
    db.exec(`PRAGMA busy_timeout = ${blockMs}; PRAGMA journal_mode = OFF; ${BEGIN[mode]}`);
  } catch (error) {
    db.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
  return () => {
    if (db.open) db.close();
  };
}

/** Runs `action` while holding the file's exclusive lock, waiting for as long as another holder lives. */
export async function withLock<T>(path: string, action: () => T | Promise<T>): Promise<T> {
  for (;;) {
    const unlock = tryLock(path, 'exclusive');
    if (unlock) {
      try {
        return await action();
      } finally {
        unlock();
      }
    }
    await sleep(POLL_MS);
  }
}
