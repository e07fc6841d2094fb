import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import Database from 'libsql';

/** The encoding of a payload that only the key can read. */
export const ENCRYPTED = Buffer.from('binary/amends-encrypted');

/** Who may use an embedded engine, now and in the past. It is kept beside the engine's database. */
export interface Access {
  /** In base64. Whoever can read it is the engine's owner. */
  key: string;
  /** The times at which it turned from open to private, or back. It begins open, as it was up to 0.3.0. */
  switchedAt: number[];
}

export function isOpenAt({ switchedAt }: Access, time: number): boolean {
  return switchedAt.filter((each) => each <= time).length % 2 === 0;
}

export function isOpen(access: Access): boolean {
  return isOpenAt(access, Infinity);
}

/** Whether Temporal's database has workflows that were written with a key. One from 0.3.0 has none. */
export function needsKey(database: string): boolean {
  if (!existsSync(database)) return false;
  const db = new Database(database);
  try {
    return db.prepare('select 1 from history_node where instr(data, ?) limit 1').all([ENCRYPTED]).length > 0;
  } finally {
    db.close();
  }
}

/** Puts on record that the engine is open, or private, from now on. The caller holds the control lock. */
export function setAccess(path: string, open: boolean): Access {
  const kept: Access | undefined = existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
  if (kept && isOpen(kept) === open) return kept;
  const access = kept ?? { key: randomBytes(32).toString('base64'), switchedAt: [] };
  if (isOpen(access) !== open) access.switchedAt.push(Date.now());
  writeFileSync(`${path}.new`, `${JSON.stringify(access)}\n`, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
  return access;
}
