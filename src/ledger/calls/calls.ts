import type { Insertable, Selectable } from 'kysely';
import type { SentPrompt } from '../../core/conversation.js';
import { NO_COST, withReply } from '../../core/cost.js';
import { isEndedBy } from '../../core/outage.js';
import { costOf, finishOf, isReusable, type Purpose, type Reply } from '../../core/reply.js';
import { insertMany } from '../database/given.js';
import { decode, encode } from '../encoding.js';
import type { Db, Tables } from '../tables.js';
import { type CallKey, endClaims, nameOf, recordedAmong } from './claims.js';
import { savePrompts } from './prompts.js';

/** A recorded call. The columns are described in `tables.ts`. */
export interface StoredCall extends CallKey {
  round: number;
  number: number;
  purpose: Purpose;
  taskName: string;
  askedBy: string;
  reply: Reply;
  costUsd: number | null;
  durationMs: number;
  recordedAt: number;
}

export interface Recording extends Omit<StoredCall, 'costUsd' | 'recordedAt'> {
  /** Of the claim that it ends, if it had one. */
  ticket: string | undefined;
  simulated: boolean;
  /** When the model was asked, if the reply came straight from one. */
  sentAt?: number;
  prompt?: SentPrompt;
  cacheKey?: string;
}

export async function findCall(db: Db, { job, seq, key }: CallKey): Promise<StoredCall | undefined> {
  const query = db.selectFrom('calls').selectAll();
  const row = await query.where((eb) => eb.and({ job, seq, key })).executeTakeFirst();
  return row && toCall(row);
}

/** Any job's reply under this key. The cache is the recorded calls themselves, so it goes with the jobs that hold them. */
export async function findCached(db: Db, cacheKey: string): Promise<Reply | undefined> {
  const row = await db
    .selectFrom('calls')
    .select('reply')
    .where('cache_key', '=', cacheKey)
    .limit(1)
    .executeTakeFirst();
  return row && decode(row.reply);
}

/** Those of the keys that a row of the table has, in any job. */
export async function cacheKeysIn(
  db: Db,
  table: 'calls' | 'claims',
  cacheKeys: readonly string[],
): Promise<Set<string>> {
  if (cacheKeys.length === 0) return new Set();
  const rows = await db.selectFrom(table).select('cache_key').distinct().where('cache_key', 'in', cacheKeys).execute();
  return new Set(rows.map((row) => row.cache_key as string));
}

/** Each item's calls other than its attempts, oldest first. */
export async function askedByItem(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, StoredCall[]>> {
  const byItem = new Map(seqs.map((seq): [number, StoredCall[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  const query = db.selectFrom('calls').selectAll().where('job', '=', job).where('seq', 'in', seqs);
  for (const row of await query.where('purpose', '!=', 'attempt').orderBy('seq').orderBy('recorded_at').execute())
    byItem.get(row.seq)?.push(toCall(row));
  return byItem;
}

/** The reply with the embedding of each item's row, if it has one. Of several, the latest. */
export async function rowEmbeddingsOf(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Reply>> {
  const query = db.selectFrom('calls').select(['seq', 'reply']).where('job', '=', job).where('seq', 'in', seqs);
  const rows = await query
    .where('purpose', '=', 'embedding')
    .where('key', 'like', 'row/%')
    .orderBy('recorded_at')
    .execute();
  return new Map(rows.map(({ seq, reply }) => [seq, decode(reply)]));
}

/**
 * Records replies of one job, and turns their reservations into spend. A call's first reply wins; the result says
 * which of these were.
 */
export async function recordReplies(db: Db, recordings: readonly Recording[]): Promise<boolean[]> {
  const job = recordings[0]?.job;
  if (job === undefined) return [];
  const seqs = recordings.map(({ seq }) => seq);
  const recorded = new Set((await recordedAmong(db, job, seqs)).keys());
  const reservations = await endClaims(db, job, recordings);
  const rows: Insertable<Tables['calls']>[] = [];
  let [cost, lostUsd] = [NO_COST, 0];

  const firsts = recordings.map((recording) => {
    const name = nameOf(recording);
    const row = rowOf(recording);
    const first = !recorded.has(name);
    const reservedUsd = reservations.get(recording.ticket);
    if (first) rows.push(row);
    // A claim that is gone was either ended by an earlier try of this write, or written off as lost.
    // A reply that does not say what it used is charged to the budget at its worst case.
    if (first || reservedUsd !== undefined) cost = withReply(cost, recording.reply);
    if (row.cost_usd === null) lostUsd += reservedUsd ?? 0;
    recorded.add(name);
    reservations.delete(recording.ticket);
    return first;
  });

  if (rows.length > 0) await insertMany(db, 'calls', rows);
  await savePrompts(
    db,
    recordings.filter((_, at) => firsts[at]),
  );
  const outage = await db
    .updateTable('jobs')
    .set((eb) => ({
      spent_usd: eb('spent_usd', '+', cost.knownUsd + lostUsd),
      lost_usd: eb('lost_usd', '+', lostUsd),
      unmetered: eb('unmetered', '+', cost.unmetered),
      ...(cost.unpriced && { unpriced: 1 as const }),
      ...(recordings.some(({ simulated }) => simulated) && { simulated: 1 as const }),
    }))
    .where('key', '=', job)
    .returning(['outage_usd as lostUsd', 'outage_at as lostAt'])
    .executeTakeFirst();
  if (outage?.lostUsd && recordings.some(({ sentAt }) => sentAt && isEndedBy(outage, sentAt)))
    await db.updateTable('jobs').set({ outage_usd: 0 }).where('key', '=', job).execute();
  return firsts;
}

export function toCall(row: Selectable<Tables['calls']>): StoredCall {
  const { job, seq, key, round, number, purpose } = row;
  return {
    job,
    seq,
    key,
    round,
    number,
    purpose,
    taskName: row.task_name,
    askedBy: row.asked_by,
    reply: decode(row.reply),
    costUsd: row.cost_usd,
    durationMs: row.duration_ms,
    recordedAt: row.recorded_at,
  };
}

function rowOf(recording: Recording): Insertable<Tables['calls']> {
  const { job, seq, key, round, number, purpose, reply } = recording;
  const usage = reply.kind === 'model' ? reply.usage : undefined;
  return {
    job,
    seq,
    key,
    round,
    number,
    purpose,
    task_name: recording.taskName,
    asked_by: recording.askedBy,
    reply: encode(reply),
    counted: purpose === 'attempt' && finishOf(reply) !== 'none' ? 1 : 0,
    input_tokens: usage?.inputTokens ?? 0,
    output_tokens: usage?.outputTokens ?? 0,
    cached_tokens: usage?.cachedInputTokens ?? 0,
    reasoning_tokens: usage?.reasoningTokens ?? 0,
    cost_usd: costOf(reply),
    cache_key: (isReusable(reply) && recording.cacheKey) || null,
    duration_ms: recording.durationMs,
    recorded_at: Date.now(),
  };
}
