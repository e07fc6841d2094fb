import { sql } from 'kysely';
import { finishOf, type Reply } from '../core/reply.js';
import { type AttemptKey, isAttempt } from './attempts.js';
import { holdsLoneItems } from './jobs.js';
import { type Db, decode, type Encoded, encode, type Pause } from './tables.js';

export interface CallClaim extends AttemptKey {
  /** The revision of the item that the caller works on. */
  revision: number;
  worker: string;
  /** The most that the call can cost, or 0 when there is no budget. */
  reservedUsd: number;
  concurrency: number;
  budgetUsd: number | null;
  /** Whether the item has a workflow of its own. */
  lone: boolean;
}

/**
 * - `go`: the call is this worker's, and its cost is reserved.
 * - `recorded`: its reply is here already. `taken`: another worker is making it.
 * - `wait`: calls in flight hold the room or the money that it needs. `over_budget`: it would not fit even without them.
 * - `stopped`: the job is paused or gone, or the item has moved on.
 */
export type Admission = 'go' | 'recorded' | 'taken' | 'wait' | 'over_budget' | 'stopped';

interface Standing {
  pause: Encoded<Pause> | null;
  spent: number;
  revision: number | null;
  recorded: number;
  holder: string | null;
  flying: number;
  reserved: number;
}

/** Every call passes here first, so the journal, pauses, concurrency and the budget hold across all workers. */
export async function beginCall(db: Db, claim: CallClaim): Promise<Admission> {
  const { job, seq, round, number, worker, reservedUsd, budgetUsd } = claim;
  const thisCall = sql`job = ${job} and seq = ${seq} and round = ${round} and number = ${number}`;
  const { rows } = await sql<Standing>`
    select pause, spent_usd as spent,
      (select revision from items where job = ${job} and seq = ${seq}) as revision,
      (select count(*) from attempts where ${thisCall}) as recorded,
      (select worker from calls where ${thisCall}) as holder,
      (select count(*) from calls where job = ${job}) as flying,
      ${budgetUsd === null ? sql`0` : sql`(select coalesce(sum(reserved_usd), 0) from calls where job = ${job})`} as reserved
    from jobs where key = ${job}`.execute(db);
  const [now] = rows;

  if (now?.recorded) return 'recorded';
  // An earlier try of this write made the claim, and only the call's end will drop it.
  if (now?.holder === worker) return 'go';
  if (!now || now.revision !== claim.revision) return 'stopped';
  if (now.holder !== null) return 'taken';
  if (now.pause !== null && (!claim.lone || holdsLoneItems(decode(now.pause)))) return 'stopped';
  if (budgetUsd !== null && now.spent + reservedUsd > budgetUsd) return 'over_budget';
  if (budgetUsd !== null && now.spent + now.reserved + reservedUsd > budgetUsd) return 'wait';
  if (now.flying >= claim.concurrency) return 'wait';

  await db.insertInto('calls').values({ job, seq, round, number, worker, reserved_usd: reservedUsd }).execute();
  return 'go';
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

/** Journals a reply and turns its reservation into spend. The first reply wins; the result says whether this was it. */
export async function recordReply(db: Db, recording: Recording): Promise<boolean> {
  const { job, seq, round, number, reply } = recording;
  const usage = reply.kind === 'model' ? reply.usage : undefined;
  const costUsd = reply.kind === 'model' ? reply.costUsd : finishOf(reply) === 'none' ? 0 : null;

  const reservedUsd = await dropClaim(db, recording);
  const { numInsertedOrUpdatedRows } = await db
    .insertInto('attempts')
    .values({
      job,
      seq,
      round,
      number,
      reply: encode(reply),
      counted: finishOf(reply) === 'none' ? 0 : 1,
      input_tokens: usage?.inputTokens ?? 0,
      output_tokens: usage?.outputTokens ?? 0,
      cost_usd: costUsd,
      duration_ms: recording.durationMs,
      recorded_at: Date.now(),
    })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  const first = numInsertedOrUpdatedRows === 1n;

  // A claim that is gone was either settled by an earlier try of this write, or written off as lost.
  if (reservedUsd === undefined && !first) return false;
  await db
    .updateTable('jobs')
    .set((eb) => ({
      // A reply that does not say what it used is charged to the budget at its worst case.
      spent_usd: eb('spent_usd', '+', costUsd ?? reservedUsd ?? 0),
      ...(costUsd === null && { unpriced: 1 as const }),
      ...(recording.simulated && { simulated: 1 as const }),
    }))
    .where('key', '=', job)
    .execute();
  return first;
}

/** Ends a call that gave no reply. If the provider may have billed it, its reservation counts as spent. */
export async function abandonCall(db: Db, claim: AttemptKey & { worker: string }, maybeBilled: boolean): Promise<void> {
  const reservedUsd = await dropClaim(db, claim);
  if (!reservedUsd || !maybeBilled) return;
  await db
    .updateTable('jobs')
    .set((eb) => ({ spent_usd: eb('spent_usd', '+', reservedUsd), lost_usd: eb('lost_usd', '+', reservedUsd) }))
    .where('key', '=', claim.job)
    .execute();
}

/** Books `costMs` on a pace that all workers share, and returns how long the caller must wait for its turn. */
export async function bookPace(db: Db, job: string, name: string, costMs: number): Promise<number> {
  const pace = await db
    .selectFrom('paces')
    .select('free_at')
    .where('job', '=', job)
    .where('name', '=', name)
    .executeTakeFirst();
  const now = Date.now();
  const turn = Math.max(now, pace?.free_at ?? 0);
  await db
    .insertInto('paces')
    .values({ job, name, free_at: turn + costMs })
    .onConflict((conflict) => conflict.columns(['job', 'name']).doUpdateSet({ free_at: turn + costMs }))
    .execute();
  return turn - now;
}

async function dropClaim(db: Db, claim: AttemptKey & { worker: string }): Promise<number | undefined> {
  const query = db.deleteFrom('calls').where(isAttempt(claim)).where('worker', '=', claim.worker);
  return (await query.returning('reserved_usd').execute())[0]?.reserved_usd;
}
