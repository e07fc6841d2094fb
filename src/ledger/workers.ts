import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { releaseClaim } from './claims.js';
import type { Db } from './tables.js';

/** How long a worker may be silent before its calls are given up. It reports every second or two. */
const LEASE_MS = 30_000;

export async function reportAlive(db: Db, id: string): Promise<void> {
  const seen = { host: thisHost(), pid: process.pid, seen_at: Date.now() };
  await db
    .insertInto('workers')
    .values({ id, ...seen })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(seen))
    .execute();
}

/**
 * Frees the calls of workers that have died, and returns how many workers those were. A process on this
 * machine is known dead at once. Silence counts only if the caller has itself been listening for a whole lease,
 * or else a laptop's sleep or a database's restart would make every worker take the others for dead.
 */
export async function removeDeadWorkers(db: Db, { listeningSince }: { listeningSince: number }): Promise<number> {
  await listUnknownHolders(db);
  const silentSince = Date.now() - LEASE_MS;
  const dead = (await db.selectFrom('workers').selectAll().execute()).filter(
    (worker) => isKnownDead(worker) || Math.max(worker.seen_at, listeningSince) < silentSince,
  );
  for (const { id } of dead) await removeWorker(db, id);
  return dead.length;
}

/** Whether a worker has reported lately, and is not known to have died since. */
export async function isAlive(db: Db, id: string): Promise<boolean> {
  const worker = await db.selectFrom('workers').selectAll().where('id', '=', id).executeTakeFirst();
  return !!worker && worker.seen_at > Date.now() - LEASE_MS && (worker.host !== thisHost() || isRunning(worker.pid));
}

export async function removeWorker(db: Db, id: string): Promise<void> {
  for (const claim of await db.selectFrom('claims').selectAll().where('worker', '=', id).execute())
    await releaseClaim(db, claim);
  await db.deleteFrom('workers').where('id', '=', id).execute();
}

/** Lists any worker that holds a claim but is not on the list, as after it was wrongly taken for dead. Its lease runs from now. */
async function listUnknownHolders(db: Db): Promise<void> {
  const listed = db.selectFrom('workers').select('id');
  const holders = await db.selectFrom('claims').select('worker').distinct().where('worker', 'not in', listed).execute();
  for (const { worker } of holders)
    await db.insertInto('workers').values({ id: worker, host: '', pid: 0, seen_at: Date.now() }).execute();
}

/** Only a process on this machine can be. */
export function isKnownDead({ host, pid }: { host: string; pid: number }): boolean {
  return host === thisHost() && !isRunning(pid);
}

/** Where a pid means what it does here. Containers may share a host name and still not see each other's processes. */
export function thisHost(): string {
  try {
    return `${hostname()} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    return hostname();
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
