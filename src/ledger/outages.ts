import type { Outage } from '../core/outage.js';
import type { Db } from './tables.js';

/** Selects a job's `Outage`. */
export const OUTAGE_COLUMNS = ['outage_usd as lostUsd', 'outage_at as lostAt', 'outage_probes as probes'] as const;

export function readOutage(db: Db, job: string): Promise<Outage> {
  return db.selectFrom('jobs').select(OUTAGE_COLUMNS).where('key', '=', job).executeTakeFirstOrThrow();
}

export async function saveOutage(db: Db, job: string, { lostUsd, lostAt, probes }: Outage): Promise<void> {
  const columns = { outage_usd: lostUsd, outage_at: lostAt, outage_probes: probes };
  await db.updateTable('jobs').set(columns).where('key', '=', job).execute();
}
