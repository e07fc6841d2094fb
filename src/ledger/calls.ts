import { type Insertable, sql } from 'kysely';
import { finishOf, type Reply } from '../core/reply.js';
import { type AttemptKey, isAttempt } from './attempts.js';
import { holdsLoneItems } from './jobs.js';
import { type Db, decode, encode, type Tables } from './tables.js';

export interface CallClaim extends AttemptKey {
  /** The revision of the item that the caller works on. */
  revision: number;
  worker: string;
  /** The most that the call can cost. Null if the caller knows of no budget. */
  reservedUsd: number | null;
  /** Whether the item has a workflow of its own. */
  lone: boolean;
}

/**
 * - `go`: the call is this worker's, and its cost is reserved.
 * - `recorded`: its reply is here already. `taken`: another worker is making it.
 * - `wait`: calls in flight hold the room or the money that it needs. `over_budget`: it would not fit even without them.
 * - `unpriced`: the job has been given a budget, so the claim must say what it can cost.
 * - `stopped`: the job is paused or gone, or the item has moved on.
 */
export type Admission = 'go' | 'recorded' | 'taken' | 'wait' | 'over_budget' | 'unpriced' | 'stopped';

/**
 * Every call passes here first, so the journal, pauses, concurrency and the budget hold across all workers.
 * The claims are of one job, and are taken in order.
 */
export async function beginCalls(db: Db, claims: readonly CallClaim[]): Promise<Admission[]> {
  const job = claims[0]?.job;
  if (job === undefined) return [];
  const seqs = claims.map(({ seq }) => seq);
  const now = await db
    .selectFrom('jobs')
    .select([
      'pause',
      'spec',
      'spent_usd',
      sql<number>`(select count(*) from calls where job = ${job})`.as('flying'),
      sql<number>`(select coalesce(sum(reserved_usd), 0) from calls where job = ${job})`.as('reserved'),
    ])
    .where('key', '=', job)
    .executeTakeFirst();
  if (!now) return claims.map(() => 'stopped');

  const items = await db
    .selectFrom('items')
    .select(['seq', 'revision'])
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .execute();
  const revisions = new Map(items.map(({ seq, revision }) => [seq, revision]));
  const recorded = await recordedAmong(db, job, seqs);
  const holders = await claimsAmong(db, job, seqs);
  const pause = decode(now.pause);
  const { budgetUsd, concurrency } = decode(now.spec);
  const granted: Tables['calls'][] = [];

  const admissions = claims.map((claim): Admission => {
    const { seq, round, number, worker } = claim;
    const reservedUsd = claim.reservedUsd ?? 0;
    const holder = holders.get(nameOf(claim))?.worker;
    if (recorded.has(nameOf(claim))) return 'recorded';
    // An earlier try of this write made the claim, and only the call's end will drop it.
    if (holder === worker) return 'go';
    if (revisions.get(seq) !== claim.revision) return 'stopped';
    if (holder !== undefined) return 'taken';
    if (pause && (!claim.lone || holdsLoneItems(pause))) return 'stopped';
    if (budgetUsd !== null && claim.reservedUsd === null) return 'unpriced';
    if (budgetUsd !== null && now.spent_usd + reservedUsd > budgetUsd) return 'over_budget';
    if (budgetUsd !== null && now.spent_usd + now.reserved + reservedUsd > budgetUsd) return 'wait';
    if (now.flying + granted.length >= concurrency) return 'wait';

    const call = { job, seq, round, number, worker, reserved_usd: reservedUsd };
    granted.push(call);
    holders.set(nameOf(claim), call);
    now.reserved += reservedUsd;
    return 'go';
  });
  if (granted.length > 0) await db.insertInto('calls').values(granted).execute();
  return admissions;
}

export async function isInFlight(db: Db, key: AttemptKey): Promise<boolean> {
  return (await db.selectFrom('calls').select('worker').where(isAttempt(key)).executeTakeFirst()) !== undefined;
}

export interface Recording extends AttemptKey {
  worker: string;
  reply: Reply;
  durationMs: number;
  simulated: boolean;
}

/**
 * Journals replies of one job and worker, and turns their reservations into spend. An attempt's first reply wins;
 * the result says which of these were.
 */
export async function recordReplies(db: Db, recordings: readonly Recording[]): Promise<boolean[]> {
  const job = recordings[0]?.job;
  if (job === undefined) return [];
  const seqs = recordings.map(({ seq }) => seq);
  const recorded = await recordedAmong(db, job, seqs);
  const claims = await claimsAmong(db, job, seqs);
  const rows: Insertable<Tables['attempts']>[] = [];
  const settled: Tables['calls'][] = [];
  let spentUsd = 0;

  const firsts = recordings.map((recording) => {
    const name = nameOf(recording);
    const row = rowOf(recording);
    const first = !recorded.has(name);
    const claim = claims.get(name)?.worker === recording.worker ? claims.get(name) : undefined;
    if (first) rows.push(row);
    if (claim) settled.push(claim);
    // A claim that is gone was either settled by an earlier try of this write, or written off as lost.
    // A reply that does not say what it used is charged to the budget at its worst case.
    if (first || claim) spentUsd += row.cost_usd ?? claim?.reserved_usd ?? 0;
    recorded.add(name);
    if (claim) claims.delete(name);
    return first;
  });

  if (settled.length > 0) {
    const keys = settled.map(({ seq, round, number }) => sql`(${seq}, ${round}, ${number})`);
    const query = db.deleteFrom('calls').where('job', '=', job).where('seq', 'in', seqs);
    await query.where(sql<boolean>`(seq, round, number) in (${sql.join(keys)})`).execute();
  }
  if (rows.length > 0) await db.insertInto('attempts').values(rows).execute();
  await db
    .updateTable('jobs')
    .set((eb) => ({
      spent_usd: eb('spent_usd', '+', spentUsd),
      ...(rows.some(({ cost_usd }) => cost_usd === null) && { unpriced: 1 as const }),
      ...(recordings.some(({ simulated }) => simulated) && { simulated: 1 as const }),
    }))
    .where('key', '=', job)
    .execute();
  return firsts;
}

/** Ends a call that gave no reply. If the provider may have billed it, its reservation counts as spent. */
export async function abandonCall(db: Db, claim: AttemptKey & { worker: string }, maybeBilled: boolean): Promise<void> {
  const query = db.deleteFrom('calls').where(isAttempt(claim)).where('worker', '=', claim.worker);
  const reservedUsd = (await query.returning('reserved_usd').execute())[0]?.reserved_usd;
  if (!reservedUsd || !maybeBilled) return;
  await db
    .updateTable('jobs')
    .set((eb) => ({ spent_usd: eb('spent_usd', '+', reservedUsd), lost_usd: eb('lost_usd', '+', reservedUsd) }))
    .where('key', '=', claim.job)
    .execute();
}

function rowOf({ job, seq, round, number, reply, durationMs }: Recording): Insertable<Tables['attempts']> {
  const usage = reply.kind === 'model' ? reply.usage : undefined;
  const counted = finishOf(reply) !== 'none';
  return {
    job,
    seq,
    round,
    number,
    reply: encode(reply),
    counted: counted ? 1 : 0,
    input_tokens: usage?.inputTokens ?? 0,
    output_tokens: usage?.outputTokens ?? 0,
    cost_usd: reply.kind === 'model' ? reply.costUsd : counted ? null : 0,
    duration_ms: durationMs,
    recorded_at: Date.now(),
  };
}

function nameOf({ seq, round, number }: Omit<AttemptKey, 'job'>): string {
  return `${seq}/${round}/${number}`;
}

async function recordedAmong(db: Db, job: string, seqs: readonly number[]): Promise<Set<string>> {
  const query = db.selectFrom('attempts').select(['seq', 'round', 'number']).where('job', '=', job);
  return new Set((await query.where('seq', 'in', seqs).execute()).map(nameOf));
}

async function claimsAmong(db: Db, job: string, seqs: readonly number[]): Promise<Map<string, Tables['calls']>> {
  const calls = await db.selectFrom('calls').selectAll().where('job', '=', job).where('seq', 'in', seqs).execute();
  return new Map(calls.map((call) => [nameOf(call), call]));
}
