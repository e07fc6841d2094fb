import type { DecisionRecord } from '../core/decision.js';
import type { ItemKey } from './items.js';
import { type Db, decode, encode } from './tables.js';

/** The decisions on record for each item, oldest first. Refused ones are among them. */
export async function decisionsByItem(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<number, DecisionRecord[]>> {
  const byItem = new Map(seqs.map((seq): [number, DecisionRecord[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  const query = db.selectFrom('decisions').select(['seq', 'record']).where('job', '=', job).where('seq', 'in', seqs);
  for (const { seq, record } of await query.orderBy('ordinal').execute()) byItem.get(seq)?.push(decode(record));
  return byItem;
}

export async function decisionsOf(db: Db, { job, seq }: ItemKey): Promise<DecisionRecord[]> {
  return (await decisionsByItem(db, job, [seq])).get(seq) ?? [];
}

/** What is on record under one decision's id, for each item that it reached. */
export async function recordsUnder(db: Db, job: string, decisionId: string): Promise<(ItemKey & DecisionRecord)[]> {
  const query = db.selectFrom('decisions').select(['seq', 'record']).where('job', '=', job);
  const rows = await query.where('decision_id', '=', encode(decisionId)).orderBy('seq').execute();
  return rows.map(({ seq, record }) => ({ job, seq, ...decode(record) }));
}

/** `ordinal` counts the item's decisions from 1. */
export async function recordDecision(
  db: Db,
  item: ItemKey,
  ordinal: number,
  record: Omit<DecisionRecord, 'at'>,
): Promise<void> {
  await db
    .insertInto('decisions')
    .values({
      job: item.job,
      seq: item.seq,
      decision_id: encode(record.decisionId),
      ordinal,
      record: encode({ ...record, at: new Date().toISOString() }),
    })
    .execute();
}
