import { sql } from 'kysely';
import type { Db } from '../tables.js';

/** Finds one certificate's items, or those of none, without reading all that a job has ever had. */
export async function itemsByCertificate(db: Db): Promise<void> {
  await sql`create index items_by_certificate on items (job, certificate, seq)`.execute(db);
}
