// Items' input rows, and the files that they refer to.

import { sql } from 'kysely';
import type { Row } from '../../core/item.js';
import { prepared } from '../database/prepared.js';
import { decode } from '../encoding.js';
import type { Db, ItemKey } from '../tables.js';

const inputRows = prepared((db, job: string, seqs: readonly number[]) =>
  db.selectFrom('inputs').select(['seq', 'content']).where('job', '=', job).where('seq', 'in', seqs),
);

export async function readInputs(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Row>> {
  if (seqs.length === 0) return new Map();
  return new Map((await inputRows(db, job, seqs)).map(({ seq, content }) => [seq, decode(content)]));
}

export async function readInput(db: Db, { job, seq }: ItemKey): Promise<Row> {
  return (await readInputs(db, job, [seq])).get(seq) ?? {};
}

/** The hash of each row's file. It is empty for a row that is no document, and null for one that 0.3.0 or earlier stored. */
export async function readSources(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, string | null>> {
  if (seqs.length === 0) return new Map();
  const query = db.selectFrom('inputs').select(['seq', 'source']).where('job', '=', job).where('seq', 'in', seqs);
  return new Map((await query.execute()).map(({ seq, source }) => [seq, source]));
}

/** The mean size of these items' rows, in bytes. It does not read them. */
export async function meanInputSize(db: Db, job: string, seqs: readonly number[]): Promise<number> {
  if (seqs.length === 0) return 0;
  const query = db.selectFrom('inputs').select(sql<number>`avg(octet_length(content))`.as('bytes'));
  return Number((await query.where('job', '=', job).where('seq', 'in', seqs).executeTakeFirst())?.bytes);
}

export async function readFile(db: Db, job: string, sha256: string): Promise<Uint8Array | undefined> {
  const row = await db
    .selectFrom('files')
    .select('data')
    .where('job', '=', job)
    .where('sha256', '=', sha256)
    .executeTakeFirst();
  return row && new Uint8Array(row.data);
}
