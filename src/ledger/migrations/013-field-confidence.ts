import { sql } from 'kysely';
import type { Db } from '../tables.js';

export async function fieldConfidence(db: Db): Promise<void> {
  await sql`alter table items add column field_confidence text`.execute(db);
}
