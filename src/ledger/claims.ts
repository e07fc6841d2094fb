import { sql } from 'kysely';
import { checkBudget, type Room, writeOffUsd } from '../core/budget.js';
import { ProviderFault } from '../core/fault.js';
import { sumBy } from '../core/lists.js';
import { isPartOfOutage, type Loss } from '../core/outage.js';
import { runStartOf } from '../core/settings.js';
import { cacheKeysIn } from './cache.js';
import { decode } from './encoding.js';
import { stopsEveryCall } from './jobs.js';
import type { Db, ItemKey, Pause, Tables } from './tables.js';

export interface CallKey extends ItemKey {
  key: string;
}

/**
 * What a call is part of, which decides the pauses that hold it.
 * - `bulk`: a pass over the job's pending items.
 * - `individual`: an item that was started alone, or that a reviewer sent back.
 * - `command`: a recheck or a decision, which a person is waiting for.
 */
export type WorkKind = 'bulk' | 'individual' | 'command';

export interface Claim extends Omit<Tables['claims'], 'reserved_usd'> {
  /** The revision of the item that the caller works on. */
  revision: number;
  work: WorkKind;
  /** The most that the call can cost. Null if the caller knows of no budget. */
  worstCaseUsd: number | null;
  itemBudgetUsd: number | null;
  isProbe?: boolean;
}

/**
 * - `go`: the call is this claim's, and its cost is reserved.
 * - `wait`: calls in flight hold the room or the money that it needs.
 * - `throttled`: the same, because the job's budget is small.
 * - `taken`: someone else is making it, or its reply is recorded. With a cache key, the same goes for an identical call.
 * - `stopped`: the job is paused or gone, or the item has moved on.
 * - `interrupted`: the job has been given a budget, so the claim must say what it can cost.
 * - A fault: it does not fit a budget.
 */
export type Admission = Exclude<Room, 'batched'> | 'taken' | 'stopped' | 'interrupted' | ProviderFault;

export function holds(pause: Pause | null, work: WorkKind): boolean {
  return pause !== null && (work === 'bulk' || (work === 'individual' && stopsEveryCall(pause)));
}

/**
 * Every call is claimed here before it is sent, so pauses, concurrency and budgets hold across all workers.
 * The claims are of one job, and are taken in order.
 */
export async function claimCalls(db: Db, claims: readonly Claim[]): Promise<Admission[]> {
  const job = claims[0]?.job;
  if (job === undefined) return [];
  const seqs = claims.map(({ seq }) => seq);
  const pools = await db
    .selectFrom('jobs')
    .leftJoin('claims', 'claims.job', 'jobs.key')
    .select(({ fn }) => [
      'pause',
      'settings',
      'spec',
      'spent_usd',
      'outage_usd',
      'outage_at',
      'pool',
      fn.count<number>('pool').as('calls'),
    ])
    .select(sql<number>`coalesce(sum(reserved_usd), 0)`.as('reserved'))
    .select(sql<number>`(select coalesce(sum(reserved_usd), 0) from batches where job = ${job})`.as('batched'))
    .where('jobs.key', '=', job)
    .groupBy(['jobs.key', 'pool'])
    .execute();
  const [now] = pools;
  if (!now) return claims.map(() => 'stopped');

  const items = db.selectFrom('items').select(['seq', 'revision']).where('job', '=', job).where('seq', 'in', seqs);
  const revisions = new Map((await items.execute()).map(({ seq, revision }) => [seq, revision]));
  const recorded = await recordedAmong(db, job, seqs);
  const held = await claimsAmong(db, job, seqs);
  const cacheKeys = claims.flatMap(({ cache_key }) => cache_key ?? []);
  const knownCacheKeys = new Set([
    ...(await cacheKeysIn(db, 'calls', cacheKeys)),
    ...(await cacheKeysIn(db, 'claims', cacheKeys)),
  ]);
  const pause = decode(now.pause);
  const spec = decode(now.spec);
  const { budgetUsd, concurrency } = spec;
  const earlierUsd = runStartOf(decode(now.settings), spec) ?? 0;
  const inFlight = new Map(pools.map(({ pool, calls }) => [pool, calls]));
  const account = {
    limitUsd: budgetUsd === null ? null : budgetUsd - earlierUsd,
    spentUsd: now.spent_usd - earlierUsd,
    reservedUsd: sumBy(pools, ({ reserved }) => reserved),
    batchedUsd: now.batched,
    outage: { lostUsd: now.outage_usd, lostAt: now.outage_at },
  };
  const granted: Tables['claims'][] = [];

  const admissions = claims.map(({ revision, work, worstCaseUsd, itemBudgetUsd, isProbe, ...claim }): Admission => {
    const holder = held.get(nameOf(claim));
    // An earlier try of this write made the claim.
    if (holder?.ticket === claim.ticket) return 'go';
    if (recorded.has(nameOf(claim))) return 'taken';
    if (revisions.get(claim.seq) !== revision) return 'stopped';
    if (holder) return 'taken';
    if (holds(pause, work)) return 'stopped';
    if (claim.cache_key && knownCacheKeys.has(claim.cache_key)) return 'taken';
    if (budgetUsd !== null && worstCaseUsd === null) return 'interrupted';

    const reservedUsd = worstCaseUsd ?? 0;
    const ofRound = <T extends { seq: number; round: number }>(calls: Map<string, T>): T[] =>
      itemBudgetUsd === null
        ? []
        : [...calls.values()].filter(({ seq, round }) => seq === claim.seq && round === claim.round);
    const item = {
      limitUsd: itemBudgetUsd,
      spentUsd: sumBy(ofRound(recorded), ({ cost_usd }) => cost_usd ?? reservedUsd),
      reservedUsd: sumBy(ofRound(held), ({ reserved_usd }) => reserved_usd),
    };
    const admission = checkBudget(account, item, { worstCaseUsd: reservedUsd, isProbe }, Date.now());
    const calls = inFlight.get(claim.pool) ?? 0;
    if (admission instanceof ProviderFault) return admission;
    // Provider batches are collected only once the lanes have ended, so a lane must not wait for one.
    if (admission === 'batched') return work === 'bulk' ? 'stopped' : 'wait';
    if (calls >= concurrency) return 'wait';
    if (admission !== 'go') return admission;

    const row = { reserved_usd: reservedUsd, ...claim };
    granted.push(row);
    held.set(nameOf(claim), row);
    if (claim.cache_key) knownCacheKeys.add(claim.cache_key);
    inFlight.set(claim.pool, calls + 1);
    account.reservedUsd += reservedUsd;
    return 'go';
  });
  if (granted.length > 0) await db.insertInto('claims').values(granted).execute();
  return admissions;
}

export async function isClaimed(db: Db, { job, seq, key }: CallKey): Promise<boolean> {
  const query = db
    .selectFrom('claims')
    .select('key')
    .where((eb) => eb.and({ job, seq, key }));
  return (await query.executeTakeFirst()) !== undefined;
}

/** Ends a call that gave no reply, and writes off what it may have cost. `error` is absent when its worker died. */
export async function releaseClaim(
  db: Db,
  { job, seq, key, ticket }: CallKey & { ticket: string },
  error?: unknown,
): Promise<Loss | undefined> {
  const query = db.deleteFrom('claims').where((eb) => eb.and({ job, seq, key, ticket }));
  const [claim] = await query.returning('reserved_usd').execute();
  const lostUsd = claim ? writeOffUsd(error, claim.reserved_usd) : 0;
  if (lostUsd === 0) return undefined;
  const isOutage = isPartOfOutage(error);
  const now = await db
    .updateTable('jobs')
    .set((eb) => ({
      spent_usd: eb('spent_usd', '+', lostUsd),
      lost_usd: eb('lost_usd', '+', lostUsd),
      ...(isOutage && { outage_usd: eb('outage_usd', '+', lostUsd), outage_at: Date.now() }),
    }))
    .where('key', '=', job)
    .returning(['settings', 'spec', 'outage_usd'])
    .executeTakeFirstOrThrow();
  const spec = decode(now.spec);
  if (!isOutage || spec.budgetUsd === null) return undefined;
  const budgetUsd = spec.budgetUsd - (runStartOf(decode(now.settings), spec) ?? 0);
  return { budgetUsd, callUsd: lostUsd, outageUsd: now.outage_usd };
}

/** From now on, each of the job's calls reserves at least this much. */
export async function raiseReservations(db: Db, job: string, usd: number): Promise<void> {
  const query = db.updateTable('jobs').set({ min_reservation_usd: usd });
  await query.where('key', '=', job).where('min_reservation_usd', '<', usd).execute();
}

export function nameOf({ seq, key }: Omit<CallKey, 'job'>): string {
  return `${seq}/${key}`;
}

/** The recorded calls of some items, without their replies, by `nameOf`. */
export async function recordedAmong(db: Db, job: string, seqs: readonly number[]) {
  const query = db.selectFrom('calls').select(['seq', 'key', 'round', 'cost_usd']).where('job', '=', job);
  return new Map((await query.where('seq', 'in', seqs).execute()).map((call) => [nameOf(call), call]));
}

/** The claims on some items' calls, by `nameOf`. */
export async function claimsAmong(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<string, Tables['claims']>> {
  const claims = await db.selectFrom('claims').selectAll().where('job', '=', job).where('seq', 'in', seqs).execute();
  return new Map(claims.map((claim) => [nameOf(claim), claim]));
}
