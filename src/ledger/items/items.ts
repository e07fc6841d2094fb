import type { Selectable } from 'kysely';
import { UsageError } from '../../core/errors.js';
import { fieldOf } from '../../core/fields.js';
import type { Status } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import type { ReviewReason } from '../../core/review.js';
import type { Settings } from '../../core/settings.js';
import type { Issue } from '../../core/verdict.js';
import { prepared } from '../database/prepared.js';
import { decode, type Encoded, encode } from '../encoding.js';
import type { Job } from '../jobs/jobs.js';
import type { Db, Group, ItemKey, Tables } from '../tables.js';

/** An item's present state. The columns are described in `tables.ts`. */
export interface Item extends ItemKey {
  id: string;
  status: Status;
  revision: number;
  operation: string | null;
  round: number;
  firstRound: number;
  workflowId: string | null;
  hasWorkflow: boolean;
  alone: boolean;
  retrying: boolean;
  value: Json;
  issues: readonly Issue[];
  flags: readonly Issue[];
  passedAt: number | null;
  taskVersion: string | null;
  decidedBy: string | null;
  hint: string | null;
  overrides: Pick<Settings, 'model' | 'baseUrl'> | null;
  review: { number: number; reason: ReviewReason } | null;
  certificate: number | null;
  confidence: number | null;
  fieldConfidence: Record<string, number> | null;
  position: number;
  rank: number;
  inputHash: string;
  settledOrder: number | null;
  updatedAt: number;
}

export type Revision = Pick<Item, 'job' | 'seq' | 'revision'>;

export function isOpen({ status }: Pick<Item, 'status'>): boolean {
  return status === 'pending' || status === 'in_review';
}

const items = (db: Db, job: string) => db.selectFrom('items').selectAll().where('job', '=', job);
const itemBySeq = prepared((db, job: string, seq: number) => items(db, job).where('seq', '=', seq));
const itemById = prepared((db, job: string, id: Encoded<string>) => items(db, job).where('id', '=', id));
const itemsBySeq = prepared((db, job: string, seqs: readonly number[]) => items(db, job).where('seq', 'in', seqs));

export async function findItem(db: Db, job: string, by: { seq: number } | { id: string }): Promise<Item | undefined> {
  const [row] = await ('seq' in by ? itemBySeq(db, job, by.seq) : itemById(db, job, encode(by.id)));
  return row && toItem(row);
}

export async function requireItem(db: Db, job: Job, id: string): Promise<Item> {
  const item = await findItem(db, job.key, { id });
  if (item) return item;
  throw new UsageError(`Job "${job.name}" has no item ${JSON.stringify(id)}. "amends export" lists its ids.`);
}

export async function findItems(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Item>> {
  if (seqs.length === 0) return new Map();
  return new Map((await itemsBySeq(db, job, seqs)).map((row) => [row.seq, toItem(row)]));
}

export async function findItemsById(db: Db, job: string, ids: readonly string[]): Promise<Item[]> {
  if (ids.length === 0) return [];
  return (await items(db, job).where('id', 'in', ids.map(encode)).execute()).map(toItem);
}

/** All of a job's items in input order, a page at a time. */
export async function* pagesOfItems(db: Db, job: string, size = 500): AsyncGenerator<Item[]> {
  for (let after = 0; ; ) {
    const rows = await db
      .selectFrom('items')
      .selectAll()
      .where('job', '=', job)
      .where('position', '>', after)
      .orderBy('position')
      .limit(size)
      .execute();
    if (rows.length === 0) return;
    yield rows.map(toItem);
    after = rows.at(-1)?.position ?? after;
  }
}

export function atRevision(db: Db, { job, seq, revision }: Revision) {
  return db.updateTable('items').where('job', '=', job).where('seq', '=', seq).where('revision', '=', revision);
}

/** Positions in a list are left out, so that `lines[0].price` and `lines[7].price` fall together. */
export function groupOf([issue]: readonly Issue[]): Group {
  return { rule: issue?.rule ?? '', field: fieldOf(issue?.path ?? []) };
}

export function toItem(row: Selectable<Tables['items']>): Item {
  return {
    job: row.job,
    seq: row.seq,
    id: decode(row.id),
    status: row.status,
    revision: row.revision,
    operation: row.operation,
    round: row.round,
    firstRound: row.first_round,
    workflowId: row.workflow_id,
    hasWorkflow: row.has_workflow === 1,
    alone: row.alone === 1,
    retrying: row.retrying === 1,
    value: decode(row.value),
    issues: decode(row.issues) ?? [],
    flags: decode(row.flags) ?? [],
    passedAt: row.passed_at,
    taskVersion: row.task_version,
    decidedBy: decode(row.decided_by),
    hint: decode(row.hint),
    overrides: decode(row.overrides),
    review: row.review === null ? null : { number: row.review, reason: row.review_reason as ReviewReason },
    certificate: row.certificate,
    confidence: row.confidence,
    fieldConfidence: decode(row.field_confidence),
    position: row.position,
    rank: row.rank,
    inputHash: row.input_hash,
    settledOrder: row.settled_order,
    updatedAt: row.updated_at,
  };
}
