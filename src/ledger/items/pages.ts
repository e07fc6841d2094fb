// Ways through a whole job that read less than `pagesOfItems` does. The time goes by the number of cells.
import { type Selectable, type SelectQueryBuilder, sql } from 'kysely';
import type { Status } from '../../core/item.js';
import type { ReviewReason } from '../../core/review.js';
import { decode } from '../encoding.js';
import type { Db, Tables } from '../tables.js';
import { type Item, toItem } from './items.js';

/** As much of an item as its result is made of. */
export type ResultItem = ReturnType<typeof toResultItem>;

const RESULT_COLUMNS = [
  'seq',
  'id',
  'status',
  'first_round',
  'value',
  'issues',
  'flags',
  'task_version',
  'decided_by',
  'review',
  'review_reason',
  'certificate',
  'confidence',
  'field_confidence',
  'position',
  'updated_at',
] as const;

/** The items that have one of these statuses, in input order. */
export async function* pagesWithStatus(db: Db, job: string, statuses: readonly Status[]): AsyncGenerator<Item[]> {
  for await (const rows of inOrder(withStatus(db, job, statuses).selectAll(), 500)) yield rows.map(toItem);
}

export async function* pagesOfResultItems(
  db: Db,
  job: string,
  statuses: readonly Status[],
  size: number,
): AsyncGenerator<ResultItem[]> {
  for await (const rows of inOrder(withStatus(db, job, statuses).select(RESULT_COLUMNS), size))
    yield rows.map(toResultItem);
}

export async function findResultItems(db: Db, job: string, seqs: readonly number[]): Promise<ResultItem[]> {
  if (seqs.length === 0) return [];
  const items = db.selectFrom('items').select(RESULT_COLUMNS).where('job', '=', job);
  return (await items.where('seq', 'in', seqs).execute()).map(toResultItem);
}

/** The ids of the workflows that a job's items have, or have had. */
export async function workflowIdsOf(db: Db, job: string): Promise<string[]> {
  const items = db.selectFrom('items').select('workflow_id').where('job', '=', job);
  return (await items.where('workflow_id', 'is not', null).execute()).flatMap((row) => row.workflow_id ?? []);
}

function withStatus(db: Db, job: string, statuses: readonly Status[]): SelectQueryBuilder<Tables, 'items', object> {
  const items = db.selectFrom('items').where('job', '=', job);
  // An expression keeps the planner off the index of statuses, by which each page would sort all the items left.
  return statuses.length > 0 ? items.where(sql`status || ''`, 'in', statuses) : items.where(sql<boolean>`false`);
}

async function* inOrder<Row extends { position: number }>(
  items: SelectQueryBuilder<Tables, 'items', Row>,
  size: number,
): AsyncGenerator<Row[]> {
  for (let after = 0; ; ) {
    const rows = (await items.where('position', '>', after).orderBy('position').limit(size).execute()) as Row[];
    if (rows.length === 0) return;
    yield rows;
    after = rows.at(-1)?.position ?? after;
  }
}

function toResultItem(row: Pick<Selectable<Tables['items']>, (typeof RESULT_COLUMNS)[number]>) {
  return {
    seq: row.seq,
    id: decode(row.id),
    status: row.status,
    firstRound: row.first_round,
    value: decode(row.value),
    issues: decode(row.issues) ?? [],
    flags: decode(row.flags) ?? [],
    taskVersion: row.task_version,
    decidedBy: decode(row.decided_by),
    review: row.review === null ? null : { number: row.review, reason: row.review_reason as ReviewReason },
    certificate: row.certificate,
    confidence: row.confidence,
    fieldConfidence: decode(row.field_confidence),
    updatedAt: row.updated_at,
  } satisfies Partial<Item>;
}
