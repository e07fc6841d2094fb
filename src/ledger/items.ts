import { type Selectable, sql, type Updateable } from 'kysely';
import { MODEL_REVIEWER } from '../core/certify/certificate.js';
import { UsageError } from '../core/errors.js';
import { hasValue, type Row, STATUSES, type Status } from '../core/item.js';
import { formatPath, type Json } from '../core/json.js';
import type { Settings } from '../core/settings.js';
import type { Issue } from '../core/verdict.js';
import { voidCertificate } from './certificates.js';
import { dropChecks } from './checks.js';
import { given } from './given.js';
import type { Job } from './jobs.js';
import { post } from './outbox.js';
import { exists, type Items } from './selection.js';
import { type Db, decode, encode, flag, type Group, type Tables } from './tables.js';
import { sumOf, talliesOf } from './tallies.js';

export interface ItemKey {
  job: string;
  seq: number;
}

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
  audit: 'waiting' | 'right' | 'wrong' | null;
  confidence: number | null;
  fieldConfidence: Record<string, number> | null;
  certifying: boolean;
  claim: { by: string; until: number } | null;
  position: number;
  rank: number;
  inputHash: string;
  updatedAt: number;
}

export type Revision = Pick<Item, 'job' | 'seq' | 'revision'>;

export function isOpen({ status }: Pick<Item, 'status'>): boolean {
  return status === 'pending' || status === 'in_review';
}

export async function findItem(db: Db, job: string, by: { seq: number } | { id: string }): Promise<Item | undefined> {
  const items = db.selectFrom('items').selectAll().where('job', '=', job);
  const row = await ('seq' in by
    ? items.where('seq', '=', by.seq)
    : items.where('id', '=', encode(by.id))
  ).executeTakeFirst();
  return row && toItem(row);
}

export async function requireItem(db: Db, job: Job, id: string): Promise<Item> {
  const item = await findItem(db, job.key, { id });
  if (item) return item;
  throw new UsageError(`Job "${job.name}" has no item "${id}". "amends export" lists its ids.`);
}

export async function findItems(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Item>> {
  if (seqs.length === 0) return new Map();
  const rows = await db.selectFrom('items').selectAll().where('job', '=', job).where('seq', 'in', seqs).execute();
  return new Map(rows.map((row) => [row.seq, toItem(row)]));
}

export async function findItemsById(db: Db, job: string, ids: readonly string[]): Promise<Item[]> {
  if (ids.length === 0) return [];
  const items = db.selectFrom('items').selectAll().where('job', '=', job);
  return (await items.where('id', 'in', ids.map(encode)).execute()).map(toItem);
}

type Approval = Pick<Item, 'job' | 'inputHash' | 'value'>;

/** The values that people approved in these jobs, by id, the latest first. */
export async function approvedValues(db: Db, jobs: readonly string[]): Promise<Map<string, Approval[]>> {
  const approved = db.selectFrom('items').where('job', 'in', jobs).where('status', '=', 'approved');
  const byId = new Map<string, Approval[]>();
  for (const row of await approved
    .select(['job', 'id', 'input_hash', 'value', 'decided_by'])
    .orderBy('updated_at')
    .execute()) {
    if (decode(row.decided_by)?.startsWith(MODEL_REVIEWER)) continue;
    const approval = { job: row.job, inputHash: row.input_hash, value: decode(row.value) };
    byId.set(decode(row.id), [approval, ...(byId.get(decode(row.id)) ?? [])]);
  }
  return byId;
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

export async function readInputs(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Row>> {
  if (seqs.length === 0) return new Map();
  const query = db.selectFrom('inputs').select(['seq', 'content']).where('job', '=', job).where('seq', 'in', seqs);
  return new Map((await query.execute()).map(({ seq, content }) => [seq, decode(content)]));
}

/** The mean size of these items' rows, in bytes. It does not read them. */
export async function meanInputSize(db: Db, job: string, seqs: readonly number[]): Promise<number> {
  if (seqs.length === 0) return 0;
  const query = db.selectFrom('inputs').select(sql<number>`avg(octet_length(content))`.as('bytes'));
  return Number((await query.where('job', '=', job).where('seq', 'in', seqs).executeTakeFirst())?.bytes);
}

export async function readInput(db: Db, { job, seq }: ItemKey): Promise<Row> {
  return (await readInputs(db, job, [seq])).get(seq) ?? {};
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

/** An item's next state. What a status does not mention is cleared; the round and its settings stay. */
export interface Change extends Partial<Pick<Item, 'value' | 'issues' | 'flags' | 'passedAt' | 'decidedBy'>> {
  status: Status;
  round?: number;
  firstRound?: number;
  /** The workflow that ended its round. */
  settledBy?: string;
  /** It is pending by a reviewer's decision. */
  retrying?: boolean;
  taskVersion?: string;
  hint?: Item['hint'];
  overrides?: Item['overrides'];
  audit?: Item['audit'];
  confidence?: Item['confidence'];
  fieldConfidence?: Item['fieldConfidence'];
  certifying?: boolean;
  /** The job's certificate has taken account of this change. Any other that gives or takes a value voids it. */
  keepsCertificate?: boolean;
}

/** By the operation that made the change. */
const VOIDED_BY: Record<string, string> = {
  settle: 'a retry gave an item a new value',
  retry: 'a retry asked again for results that it covered',
  recheck: 'a recheck changed results',
  input: 'input rows have changed',
  compare: 'results were sent to review for disagreeing with another job',
  undo: "a model's decision was taken back",
  deadline: 'a review deadline gave an item a value that nobody checked',
};

export interface Transition {
  from: Revision & Pick<Item, 'status' | 'certifying'>;
  /** Says in the ledger what made it. */
  operation: string;
  change: Change;
}

/** Changes one item, as `transitionAll` does, and returns whether it did. */
export async function transition(
  db: Db,
  from: Transition['from'],
  operation: string,
  change: Change,
): Promise<boolean> {
  return (await transitionAll(db, [{ from, operation, change }])).length > 0;
}

/**
 * The one way in which an item changes: only from the revision that the caller saw, so making it twice is harmless.
 * Whoever must hear of it gets an outbox entry. Takes up to 500 different items of one job, and returns those that changed.
 */
export async function transitionAll<T extends Transition>(db: Db, transitions: readonly T[]): Promise<T[]> {
  const job = transitions[0]?.from.job;
  if (job === undefined) return [];
  const updated = await updateItems(db, job, transitions.map(columnsAfter));
  const made = transitions.filter(({ from }) => updated.has(from.seq));

  const voiding = made.filter(voidsCertificate);
  const cause = voiding[0]?.operation.split('/')[0];
  if (cause !== undefined) await voidCertificate(db, job, VOIDED_BY[cause] ?? 'results have changed');
  const noLongerHeld = voiding.flatMap(({ from }) => (from.certifying ? from.seq : []));
  await dropChecks(db, job, noLongerHeld);
  for (const { from, change } of made) {
    const changed = updated.get(from.seq) as Updated;
    if (from.status === 'in_review' || change.status === 'in_review') await post(db, 'queue', [changed]);
    if (changed.has_workflow) await post(db, 'workflow', [changed]);
    if (changed.has_webhook && !isOpen(change)) await post(db, 'webhook', [changed]);
  }
  return made;
}

/** An item's first ending needs no look at the certificate, which became void when the item was added. */
function voidsCertificate({ from, change }: Transition): boolean {
  const changesValues = hasValue(from.status) || from.certifying || (hasValue(change.status) && from.revision > 1);
  return changesValues && !change.keepsCertificate;
}

type Columns = Updateable<Tables['items']> & Pick<Item, 'seq' | 'revision'>;

/** A column that is to stay as it is, is left out. */
function columnsAfter({ from, operation, change }: Transition): Columns {
  const { status, value, issues = [], flags = [], decidedBy, hint, overrides } = change;
  const columns: Columns = {
    seq: from.seq,
    revision: from.revision + 1,
    status,
    operation,
    value: value === undefined ? null : encode(value),
    issues: issues.length > 0 ? encode(issues) : null,
    flags: flags.length > 0 ? encode(flags) : null,
    passed_at: change.passedAt ?? null,
    decided_by: decidedBy ? encode(decidedBy) : null,
    review_group: status === 'in_review' ? encode(groupOf(issues)) : null,
    workflow_id: change.settledBy ?? null,
    round: change.round,
    first_round: change.firstRound,
    retrying: flag(change.retrying),
    certifying: flag(change.certifying),
    ...confidenceColumns(change),
    task_version: change.taskVersion,
    hint: typeof hint === 'string' ? encode(hint) : hint,
    overrides: overrides && encode(overrides),
    audit: change.audit,
  };
  return Object.fromEntries(Object.entries(columns).filter(([, value]) => value !== undefined)) as Columns;
}

type Updated = Revision & { has_workflow: number; has_webhook: number };

/** Updates the items that are still one revision behind, and gives them by `seq`. Rows with the same columns share a statement. */
async function updateItems(db: Db, job: string, rows: readonly Columns[]): Promise<Map<number, Updated>> {
  const [first] = rows;
  if (!first) return new Map();
  const columns = Object.keys(first);
  const isAlike = (row: Columns): boolean => Object.keys(row).join() === columns.join();
  const alike = rows.filter(isAlike);
  const copied = columns.filter((column) => column !== 'seq' && column !== 'workflow_id');
  const updated = await db
    .updateTable('items')
    .from(given(db, 'items', alike))
    .set(Object.fromEntries(copied.map((column) => [column, sql.ref(`given.${column}`)])))
    .set({
      claimed_by: null,
      updated_at: Date.now(),
      workflow_id: sql`case when has_workflow = 1 then items.workflow_id else given.workflow_id end`,
      // An item that was started alone goes to the lanes if it is reopened after its workflow has ended.
      alone: sql`case when given.status = 'pending' then alone * has_workflow else alone end`,
    })
    .where('items.job', '=', job)
    .where(
      'items.seq',
      'in',
      alike.map(({ seq }) => seq),
    )
    .where(sql<boolean>`items.seq = given.seq and items.revision = given.revision - 1`)
    .returning(['items.job', 'items.seq', 'items.revision', 'items.has_workflow'])
    .returning(sql<number>`(select has_webhook from jobs where key = ${job})`.as('has_webhook'))
    .execute();
  const others = await updateItems(
    db,
    job,
    rows.filter((row) => !isAlike(row)),
  );
  for (const item of updated) others.set(item.seq, item);
  return others;
}

/** Notes that another version of the task came to the same outcome. That is no change, so the revision stays. */
export async function markJudgedBy(db: Db, item: Revision, version: string, rated: Rated = {}): Promise<boolean> {
  const update = atRevision(db, item).set({ task_version: version, ...confidenceColumns(rated) });
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

export type Rated = Pick<Change, 'confidence' | 'fieldConfidence'>;

function confidenceColumns({ confidence, fieldConfidence }: Rated): Updateable<Tables['items']> {
  return { confidence, field_confidence: fieldConfidence && encode(fieldConfidence) };
}

/** One lane's share of the bulk work, or of reviewers' retries, in order. Items that wait for a provider batch are left out. */
export function itemsForLane(
  db: Db,
  job: Job,
  {
    lane,
    lanes,
    after,
    limit,
    retries,
  }: { lane: number; lanes: number; after: number; limit: number; retries?: boolean },
): Promise<Pick<Item, 'seq' | 'revision' | 'round'>[]> {
  const waitsForNoBatch = sql<boolean>`not exists (select 1 from batch_lines
    where job = items.job and seq = items.seq and (state in ('due', 'sent') or exists (
      select 1 from batch_lines as twin
      where job = batch_lines.job and cache_key = batch_lines.cache_key and state in ('due', 'sent'))))`;
  return (retries ? due(db, job, 'retries') : due(db, job, 'lane').where(waitsForNoBatch))
    .select(['seq', 'revision', 'round'])
    .where('seq', '>', after)
    .where(sql`seq % ${lanes}`, '=', lane)
    .orderBy('seq')
    .limit(limit)
    .execute();
}

/** Who is to ask the model about an item: the lanes of the bulk work, those of reviewers' retries, or any workflow. */
type Asker = 'lane' | 'retries' | 'anyone';

export function hasDue(db: Db, job: Job, by: Asker): Promise<boolean> {
  return exists(due(db, job, by));
}

export async function countRetries(db: Db, job: Job): Promise<number> {
  const counted = due(db, job, 'retries').select((eb) => eb.fn.countAll<number>().as('count'));
  return (await counted.executeTakeFirstOrThrow()).count;
}

export async function countByStatus(db: Db, job: string): Promise<Record<Status, number>> {
  const tallies = await talliesOf(db, job);
  const counts = STATUSES.map((status) => [status, sumOf(tallies, (tally) => tally.status === status)]);
  return Object.fromEntries(counts);
}

export function atRevision(db: Db, { job, seq, revision }: Revision) {
  return db.updateTable('items').where('job', '=', job).where('seq', '=', seq).where('revision', '=', revision);
}

function due(db: Db, { key, sampleRank }: Job, by: Asker): Items {
  let items = db.selectFrom('items').where('job', '=', key);
  // SQLite uses a partial index only if a query repeats its condition literally.
  if (by === 'retries') return items.where(sql<boolean>`retrying = 1`).where('alone', '=', 0);
  if (by === 'lane') items = items.where('retrying', '=', 0).where('alone', '=', 0);
  // A pilot asks about its sample, and about items that were reopened on purpose. A changed row is like a new one.
  if (sampleRank !== null)
    items = items.where((eb) => eb('rank', '<=', sampleRank).or('operation', 'not like', 'input/%'));
  return items.where('status', '=', 'pending');
}

/** Positions in a list are left out, so that `lines[0].price` and `lines[7].price` fall together. */
export function groupOf([issue]: readonly Issue[]): Group {
  return { rule: issue?.rule ?? '', field: formatPath(issue?.path ?? []).replace(/\[\d+\]/g, '[]') };
}

export function toItem(row: Selectable<Tables['items']>): Item {
  const claimedBy = row.claimed_until > Date.now() ? decode(row.claimed_by) : null;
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
    audit: row.audit,
    confidence: row.confidence,
    fieldConfidence: decode(row.field_confidence),
    certifying: row.certifying === 1,
    claim: claimedBy === null ? null : { by: claimedBy, until: row.claimed_until },
    position: row.position,
    rank: row.rank,
    inputHash: row.input_hash,
    updatedAt: row.updated_at,
  };
}
