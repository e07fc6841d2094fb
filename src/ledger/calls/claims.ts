import { sql } from 'kysely';
import { sumBy } from '../../core/lists.js';
import { afterLoss, isPartOfOutage, type Loss, lossOf, type Outage, writeOffUsd } from '../../core/outage.js';
import { runStartOf } from '../../core/settings.js';
import { insertMany } from '../database/given.js';
import { prepared } from '../database/prepared.js';
import { decode, decodeShared } from '../encoding.js';
import type { Db, ItemKey, Tables } from '../tables.js';

export interface CallKey extends ItemKey {
  key: string;
}

const poolsOf = prepared((db, job: string) =>
  db
    .selectFrom('jobs')
    .leftJoin('claims', 'claims.job', 'jobs.key')
    .select(({ fn }) => [
      'task_version',
      'pause',
      'settings',
      'spec',
      'spent_usd',
      'outage_usd',
      'outage_at',
      'outage_since',
      'pool',
      fn.count<number>('pool').as('calls'),
    ])
    .select(sql<number>`coalesce(sum(reserved_usd), 0)`.as('reserved'))
    .select(sql<number>`(select coalesce(sum(reserved_usd), 0) from batches where job = ${job})`.as('batched'))
    .where('jobs.key', '=', job)
    .groupBy(['jobs.key', 'pool']),
);

/** All that decides whether a job may make another call. Undefined if the job is gone. */
export async function standingOf(db: Db, job: string) {
  const pools = await poolsOf(db, job);
  const [now] = pools;
  if (!now) return undefined;
  const spec = decodeShared(now.spec);
  const earlierUsd = runStartOf(decodeShared(now.settings), spec) ?? 0;
  return {
    taskVersion: now.task_version,
    pause: decode(now.pause),
    concurrency: spec.concurrency,
    /** How many calls each pool has in flight. */
    inFlight: new Map(pools.map(({ pool, calls }) => [pool, calls])),
    /** Of this run alone, where a run's budget is the limit. */
    account: {
      limitUsd: spec.budgetUsd === null ? null : spec.budgetUsd - earlierUsd,
      spentUsd: now.spent_usd - earlierUsd,
      reservedUsd: sumBy(pools, ({ reserved }) => reserved) + now.batched,
      batchedUsd: now.batched,
      outage: outageOf(now),
    },
  };
}

const revisions = prepared((db, job: string, seqs: readonly number[]) =>
  db.selectFrom('items').select(['seq', 'revision']).where('job', '=', job).where('seq', 'in', seqs),
);

export async function revisionsAmong(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, number>> {
  return new Map((await revisions(db, job, seqs)).map(({ seq, revision }) => [seq, revision]));
}

export async function addClaims(db: Db, claims: readonly Tables['claims'][]): Promise<void> {
  if (claims.length > 0) await insertMany(db, 'claims', claims);
}

const deleteClaims = prepared((db, job: string, seqs: readonly number[], tickets: readonly string[]) =>
  db
    .deleteFrom('claims')
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .where('ticket', 'in', tickets)
    .returning(['ticket', 'reserved_usd']),
);

/** Ends those of a job's claims that still stand, and gives what each had reserved, by its ticket. */
export async function endClaims(
  db: Db,
  job: string,
  ending: readonly { seq: number; ticket: string | undefined }[],
): Promise<Map<string | undefined, number>> {
  const [seqs, tickets] = [ending.map(({ seq }) => seq), ending.flatMap(({ ticket }) => ticket ?? [])];
  if (tickets.length === 0) return new Map();
  const ended = await deleteClaims(db, job, seqs, tickets);
  return new Map(ended.map(({ ticket, reserved_usd }) => [ticket, reserved_usd]));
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
  const ofJob = db.updateTable('jobs').where('key', '=', job);
  const now = await ofJob
    .set((eb) => ({ spent_usd: eb('spent_usd', '+', lostUsd), lost_usd: eb('lost_usd', '+', lostUsd) }))
    .returning(['settings', 'spec', 'outage_usd', 'outage_at', 'outage_since'])
    .executeTakeFirstOrThrow();
  if (!isPartOfOutage(error)) return undefined;
  const outage = afterLoss(outageOf(now), lostUsd, Date.now());
  await ofJob.set({ outage_usd: outage.lostUsd, outage_at: outage.lostAt, outage_since: outage.since }).execute();
  const spec = decode(now.spec);
  if (spec.budgetUsd === null) return undefined;
  return lossOf(outage, lostUsd, spec.budgetUsd - (runStartOf(decode(now.settings), spec) ?? 0));
}

function outageOf(row: Record<'outage_usd' | 'outage_at' | 'outage_since', number>): Outage {
  return { lostUsd: row.outage_usd, lostAt: row.outage_at, since: row.outage_since };
}

/** From now on, each of the job's calls reserves at least this much. */
export async function raiseReservations(db: Db, job: string, usd: number): Promise<void> {
  const query = db.updateTable('jobs').set({ min_reservation_usd: usd });
  await query.where('key', '=', job).where('min_reservation_usd', '<', usd).execute();
}

export function nameOf({ seq, key }: Omit<CallKey, 'job'>): string {
  return `${seq}/${key}`;
}

const callsOf = prepared((db, job: string, seqs: readonly number[]) =>
  db.selectFrom('calls').select(['seq', 'key', 'round', 'cost_usd']).where('job', '=', job).where('seq', 'in', seqs),
);
const claimsOf = prepared((db, job: string, seqs: readonly number[]) =>
  db.selectFrom('claims').selectAll().where('job', '=', job).where('seq', 'in', seqs),
);

/** The recorded calls of some items, without their replies, by `nameOf`. */
export async function recordedAmong(db: Db, job: string, seqs: readonly number[]) {
  return new Map((await callsOf(db, job, seqs)).map((call) => [nameOf(call), call]));
}

/** The claims on some items' calls, by `nameOf`. */
export async function claimsAmong(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<string, Tables['claims']>> {
  return new Map((await claimsOf(db, job, seqs)).map((claim) => [nameOf(claim), claim]));
}
