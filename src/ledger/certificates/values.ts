// What a certificate keeps about its values: arrays for all of them, and a record for each row that it has asked about.

import { sql } from 'kysely';
import { GONE } from '../../core/certify/progress.js';
import type { CertifiedRow, Work } from '../../core/certify/row.js';
import { slicesOf } from '../../core/lists.js';
import { prepared } from '../database/prepared.js';
import { decode, encode, flag } from '../encoding.js';
import type { Db } from '../tables.js';
import type { CertificateKey } from './certificates.js';

/** The columns are described in `certificate-tables.ts`. `seqs` never falls. */
export interface ValueArrays {
  seqs: Uint32Array;
  targets: Uint32Array;
  marks: Uint8Array;
  released: Uint32Array;
  risks: Float32Array;
}

export async function addValueArrays(db: Db, { job, number }: CertificateKey, arrays: ValueArrays): Promise<void> {
  await db
    .insertInto('certificate_values')
    .values({ job, certificate: number, ...bytesOf(arrays) })
    .execute();
}

export async function updateValueArrays(
  db: Db,
  { job, number }: CertificateKey,
  arrays: Partial<ValueArrays>,
): Promise<void> {
  await db
    .updateTable('certificate_values')
    .set(bytesOf(arrays))
    .where('job', '=', job)
    .where('certificate', '=', number)
    .execute();
}

export async function readValueArrays(db: Db, { job, number }: CertificateKey): Promise<ValueArrays> {
  const query = db
    .selectFrom('certificate_values')
    .selectAll()
    .where('job', '=', job)
    .where('certificate', '=', number);
  const { seqs, targets, marks, released, risks } = await query.executeTakeFirstOrThrow();
  // The copy starts at the beginning of its buffer, as a view of wider numbers must.
  const bufferOf = (bytes: Uint8Array): ArrayBuffer => new Uint8Array(bytes).slice().buffer;
  return {
    seqs: new Uint32Array(bufferOf(seqs)),
    targets: new Uint32Array(bufferOf(targets)),
    marks: new Uint8Array(bufferOf(marks)),
    released: new Uint32Array(bufferOf(released)),
    risks: new Float32Array(bufferOf(risks)),
  };
}

function bytesOf<Arrays extends Partial<ValueArrays>>(arrays: Arrays): Record<keyof Arrays, Uint8Array> {
  const entries = Object.entries(arrays).map(([name, { buffer, byteOffset, byteLength }]) => [
    name,
    Buffer.from(buffer, byteOffset, byteLength),
  ]);
  return Object.fromEntries(entries);
}

const rowsBySeq = prepared((db, job: string, number: number, seqs: readonly number[]) =>
  rowsOf(db, { job, number }).select(['seq', 'content']).where('seq', 'in', seqs),
);

/** By `seq`. */
export async function certifiedRows(
  db: Db,
  key: CertificateKey,
  only?: { seqs: readonly number[] } | 'waiting' | 'unvalued',
): Promise<Map<number, CertifiedRow>> {
  const read = () => {
    if (typeof only === 'object') return rowsBySeq(db, key.job, key.number, only.seqs);
    const all = rowsOf(db, key).select(['seq', 'content']);
    return (only ? all.where(only, '=', sql.lit(1)) : all).execute();
  };
  return new Map((await read()).map(({ seq, content }) => [seq, decode(content)]));
}

export async function saveCertifiedRows(
  db: Db,
  { job, number }: CertificateKey,
  rows: Iterable<[seq: number, CertifiedRow]>,
): Promise<void> {
  const all = Array.from(rows, ([seq, row]) => ({
    ...{ job, certificate: number, seq, content: encode(row), waiting: flag(row.waiting !== undefined) },
    unvalued: flag(!row.waiting && row.values.every(({ marks }) => marks & GONE)),
    ...{ reviews: row.work.reviews, checks: row.work.checks, second_looks: row.work.secondLooks },
    ...{ corrected: flag(row.corrected), rejected: flag(row.rejected) },
  }));
  const replaced = Object.keys(all[0] ?? {})
    .slice(3)
    .map((column) => [column, sql.ref(`excluded.${column}`)]);
  for (const page of slicesOf(all, 500))
    await db
      .insertInto('certificate_rows')
      .values(page)
      .onConflict((same) => same.columns(['job', 'certificate', 'seq']).doUpdateSet(Object.fromEntries(replaced)))
      .execute();
}

const firstWaiting = prepared((db, job: string, number: number) =>
  rowsOf(db, { job, number }).select('seq').where('waiting', '=', sql.lit(1)).limit(1),
);

export async function hasWaitingRows(db: Db, { job, number }: CertificateKey): Promise<boolean> {
  return (await firstWaiting(db, job, number)).length > 0;
}

export type RowCounts = Work & Record<'waiting' | 'reviewed' | 'corrected' | 'rejected', number>;

export async function countCertifiedRows(db: Db, key: CertificateKey): Promise<RowCounts> {
  const total = (expression: string) => sql<number>`cast(coalesce(sum(${sql.raw(expression)}), 0) as integer)`;
  return rowsOf(db, key)
    .select(
      (['waiting', 'reviews', 'checks', 'corrected', 'rejected'] as const).map((column) => total(column).as(column)),
    )
    .select([
      total('second_looks').as('secondLooks'),
      total('case when reviews + checks > 0 then 1 else 0 end').as('reviewed'),
    ])
    .executeTakeFirstOrThrow();
}

function rowsOf(db: Db, { job, number }: CertificateKey) {
  return db.selectFrom('certificate_rows').where('job', '=', job).where('certificate', '=', number);
}
