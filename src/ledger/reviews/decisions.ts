import { sql } from 'kysely';
import type { DecisionRecord } from '../../core/decision.js';
import type { Status } from '../../core/item.js';
import { prepared } from '../database/prepared.js';
import { decode, encode } from '../encoding.js';
import type { Db, ItemKey } from '../tables.js';

const decisionRows = prepared((db, job: string, seqs: readonly number[]) =>
  db
    .selectFrom('decisions')
    .select(['seq', 'record'])
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .orderBy('ordinal'),
);

/** The decisions on record for each item, oldest first. Refused ones are among them. */
export async function decisionsByItem(
  db: Db,
  jobKey: string,
  seqs: readonly number[],
): Promise<Map<number, DecisionRecord[]>> {
  const byItem = new Map(seqs.map((seq): [number, DecisionRecord[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  for (const { seq, record } of await decisionRows(db, jobKey, seqs)) byItem.get(seq)?.push(decode(record));
  return byItem;
}

export async function decisionsOf(db: Db, { job, seq }: ItemKey): Promise<DecisionRecord[]> {
  return (await decisionsByItem(db, job, [seq])).get(seq) ?? [];
}

/** What is on record under one decision's id, for each item that it reached. */
export async function recordsUnder(db: Db, jobKey: string, decisionId: string): Promise<(ItemKey & DecisionRecord)[]> {
  const query = db.selectFrom('decisions').select(['seq', 'record']).where('job', '=', jobKey);
  const rows = await query.where('decision_id', '=', encode(decisionId)).orderBy('seq').execute();
  return rows.map(({ seq, record }) => ({ job: jobKey, seq, ...decode(record) }));
}

/** `ordinal` counts the item's decisions from 1. */
export interface NewDecision extends ItemKey {
  ordinal: number;
  record: Omit<DecisionRecord, 'at'>;
}

export async function recordDecisions(db: Db, decisions: readonly NewDecision[]): Promise<void> {
  if (decisions.length === 0) return;
  const at = new Date();
  const rows = decisions.map(({ job, seq, ordinal, record }) => {
    const listed = record.applied && record.action !== 'undo' && record.action !== 'reopen';
    return {
      job,
      seq,
      ordinal,
      decision_id: encode(record.decisionId),
      record: encode({ ...record, at: at.toISOString() }),
      made_revision: record.applied ? record.revision + 1 : null,
      made_by: listed ? encode(record.by) : null,
      made_at: listed ? at.getTime() : null,
    };
  });
  await db.insertInto('decisions').values(rows).execute();
}

export interface DecisionFilter {
  by?: string;
  decisionId?: string;
  /** Default 20. */
  limit?: number;
}

/** The ids of the decisions that applied, newest first. Undos and reopenings are left out. */
export async function latestDecisionIds(db: Db, jobKey: string, filter: DecisionFilter): Promise<string[]> {
  const { by, decisionId, limit = 20 } = filter;
  let query = db
    .selectFrom('decisions')
    .select('decision_id')
    .where('job', '=', jobKey)
    .where('made_at', 'is not', null);
  if (by !== undefined) query = query.where('made_by', '=', encode(by));
  if (decisionId !== undefined) query = query.where('decision_id', '=', encode(decisionId));
  const latest = query.groupBy('decision_id').orderBy((eb) => eb.fn.max('made_at'), 'desc');
  return (await latest.limit(limit).execute()).map(({ decision_id }) => decode(decision_id));
}

/** How many of a decision's items have one status, and one fate since the decision. */
export interface Standing {
  status: Status;
  since: 'unchanged' | 'undone' | 'changed';
  items: number;
}

/** Where the items of an applied decision stand now, with the record and the id of one of them. */
export async function outcomesOfDecision(
  db: Db,
  jobKey: string,
  decisionId: string,
): Promise<{ record: DecisionRecord; id: string; standings: Standing[] }> {
  const reached = db
    .selectFrom('decisions')
    .innerJoin('items', (join) =>
      join.onRef('items.job', '=', 'decisions.job').onRef('items.seq', '=', 'decisions.seq'),
    )
    .where('decisions.job', '=', jobKey)
    .where('decision_id', '=', encode(decisionId))
    .where('made_at', 'is not', null);
  const undo = sql`select 1 from decisions as undo where undo.job = decisions.job and undo.seq = decisions.seq
    and undo.made_revision = decisions.made_revision + 1 and undo.made_at is null`;
  const since = sql<Standing['since']>`case when revision = made_revision then 'unchanged'
    when exists (${undo}) then 'undone' else 'changed' end`;
  const standings = await reached
    .select((eb) => ['status', since.as('since'), eb.fn.countAll<number>().as('items')])
    .groupBy(['status', 'since'])
    .execute();
  const { record, id } = await reached.select(['record', 'id']).limit(1).executeTakeFirstOrThrow();
  return { record: decode(record), id: decode(id), standings };
}
