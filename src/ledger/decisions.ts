import type { DecisionOutcome, DecisionRecord, Refusal } from '../core/decision.js';
import type { Item, ItemKey } from './items.js';
import { type Db, decode, encode } from './tables.js';

/** The decisions on record for an item, oldest first. Those that its workflow refused are among them. */
export async function decisionsOf(db: Db, { job, seq }: ItemKey): Promise<DecisionRecord[]> {
  const query = db.selectFrom('decisions').select('record').where('job', '=', job).where('seq', '=', seq);
  return (await query.orderBy('ordinal').execute()).map(({ record }) => decode(record));
}

/** What is on record under one decision's id, for each item that it reached. */
export async function recordsUnder(db: Db, job: string, decisionId: string): Promise<(ItemKey & DecisionRecord)[]> {
  const query = db.selectFrom('decisions').select(['seq', 'record']).where('job', '=', job);
  const rows = await query.where('decision_id', '=', encode(decisionId)).orderBy('seq').execute();
  return rows.map(({ seq, record }) => ({ job, seq, ...decode(record) }));
}

export async function recordDecision(db: Db, item: ItemKey, record: Omit<DecisionRecord, 'at'>): Promise<void> {
  await db
    .insertInto('decisions')
    .values({
      job: item.job,
      seq: item.seq,
      decision_id: encode(record.decisionId),
      ordinal: (await decisionsOf(db, item)).length + 1,
      record: encode({ ...record, at: new Date().toISOString() }),
    })
    .execute();
}

export function outcomeOf(
  item: Item,
  record: Pick<DecisionRecord, 'applied' | 'refusal' | 'overrode'>,
): DecisionOutcome {
  const { applied, refusal, overrode } = record;
  const { id, status, revision } = item;
  return { id, applied, status, revision, ...(refusal && { refusal }), ...(overrode && { overrode }) };
}

/** The outcome of a decision that can change nothing, because it was received before or the item has moved on. */
export async function foregoneOutcome(
  db: Db,
  item: Item,
  { decisionId, revision }: Pick<DecisionRecord, 'decisionId' | 'revision'>,
): Promise<DecisionOutcome | undefined> {
  const decisions = await decisionsOf(db, item);
  const earlier = decisions.find((decision) => decision.decisionId === decisionId);
  if (earlier) return { ...outcomeOf(item, earlier), repeated: true };
  if (item.status === 'in_review' && item.revision === revision) return undefined;
  return outcomeOf(item, { applied: false, refusal: staleRefusal(item, revision, decisions) });
}

const DONE = { approve: 'approved it', reject: 'rejected it', retry: 'sent it back to the model', undo: 'reopened it' };

export function staleRefusal(item: Item, revision: number, decisions: readonly DecisionRecord[]): Refusal {
  const applied = decisions.filter((decision) => decision.applied);
  const winner =
    applied.find((decision) => decision.revision === revision) ??
    applied.find((decision) => decision.revision === item.revision - 1);
  const standing =
    item.revision === revision
      ? `Item "${item.id}" is ${item.status}, not waiting for review`
      : `Item "${item.id}" is ${item.status} at revision ${item.revision}, and this decision is about revision ${revision}`;
  if (!winner) return { code: 'stale', message: `${standing}.` };
  const { action, by, at } = winner;
  return { code: 'stale', message: `${standing}: ${by} ${DONE[action]} at ${at}.`, winner: { action, by, at } };
}
