import { type ExpressionBuilder, type Selectable, sql } from 'kysely';
import { type ItemUsage, NO_ITEM_USAGE } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import { addToGroup } from '../../core/lists.js';
import type { Judgement, Reply } from '../../core/reply.js';
import { given } from '../database/given.js';
import { prepared } from '../database/prepared.js';
import { decode, encode } from '../encoding.js';
import type { Db, ItemKey, Tables } from '../tables.js';
import { type StoredCall, toCall } from './calls.js';
import { nameOf } from './claims.js';

export interface AttemptKey extends ItemKey {
  round: number;
  /** From 1, within the round. */
  number: number;
}

export interface StoredAttempt extends StoredCall {
  /** False for a request that the provider would not take. */
  counted: boolean;
  /** Null until the reply has been judged. */
  judgement: Judgement | null;
  /** The version of the task that judged it. Null until then, and again if a recheck finds its item pending. */
  taskVersion: string | null;
}

/** Tokens and cost are over all of an item's calls. */
export interface Totals extends ItemUsage {
  attempts: number;
  /** Null if any call's price is unknown. */
  costUsd: number | null;
}

/** The key of an attempt's call. */
export function attemptCallKey({ round, number }: Pick<AttemptKey, 'round' | 'number'>): string {
  return `${round}/${number}`;
}

export function idempotencyKeyOf({ job, seq, round, number }: AttemptKey): string {
  return `${job}-${seq}-${round}-${number}`;
}

const attemptRows = prepared((db, job: string, seqs: readonly number[]) =>
  db
    .selectFrom('calls')
    .selectAll()
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .where('purpose', '=', 'attempt')
    .orderBy('seq')
    .orderBy('round')
    .orderBy('number'),
);

/** Each item's attempts over all its rounds, oldest first. */
export async function attemptsByItem(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<number, StoredAttempt[]>> {
  const byItem = new Map(seqs.map((seq): [number, StoredAttempt[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  for (const row of await attemptRows(db, job, seqs)) byItem.get(row.seq)?.push(toAttempt(row));
  return byItem;
}

/** For each item, the versions of the task that have asked about it since it last started over. */
export async function askersByItem(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, string[]>> {
  const byItem = new Map<number, string[]>();
  if (seqs.length === 0) return byItem;
  const rows = await db
    .selectFrom('calls')
    .innerJoin('items', (join) => join.onRef('items.job', '=', 'calls.job').onRef('items.seq', '=', 'calls.seq'))
    .select(['calls.seq', 'asked_by'])
    .where('calls.job', '=', job)
    .where('calls.seq', 'in', seqs)
    .where('purpose', '=', 'attempt')
    .whereRef('calls.round', '>=', 'first_round')
    .execute();
  for (const { seq, asked_by } of rows) addToGroup(byItem, seq, asked_by);
  return byItem;
}

export async function attemptsOf(db: Db, { job, seq }: ItemKey): Promise<StoredAttempt[]> {
  return (await attemptsByItem(db, job, [seq])).get(seq) ?? [];
}

/** The judged attempts that came before this one in its round. */
export function attemptsBefore(
  attempts: readonly StoredAttempt[],
  { round, number }: Pick<AttemptKey, 'round' | 'number'>,
): { reply: Reply; judgement: Judgement }[] {
  return attempts.flatMap(({ reply, judgement, ...each }) =>
    each.round === round && each.number < number && judgement ? { reply, judgement } : [],
  );
}

export async function totalsByItem(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Totals>> {
  const totals = new Map(seqs.map((seq): [number, Totals] => [seq, { attempts: 0, ...NO_ITEM_USAGE, costUsd: 0 }]));
  if (seqs.length === 0) return totals;
  const rows = await db
    .selectFrom('calls')
    .select(['seq', 'counted', 'input_tokens', 'output_tokens', 'cached_tokens', 'reasoning_tokens', 'cost_usd'])
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .execute();
  for (const row of rows) {
    const sum = totals.get(row.seq) as Totals;
    sum.attempts += row.counted;
    sum.inputTokens += row.input_tokens;
    sum.outputTokens += row.output_tokens;
    sum.cachedInputTokens += row.cached_tokens;
    sum.reasoningTokens += row.reasoning_tokens;
    sum.costUsd = sum.costUsd === null || row.cost_usd === null ? null : sum.costUsd + row.cost_usd;
  }
  return totals;
}

export async function totalsOf(db: Db, { job, seq }: ItemKey): Promise<Totals> {
  return (await totalsByItem(db, job, [seq])).get(seq) as Totals;
}

export interface Judging extends AttemptKey {
  judgement: Judgement;
  /** Of the task that judged. */
  version: string;
}

/**
 * Stores judgements on one job's attempts, and returns those that stand: of two by the same version, the first. With
 * `firstStands`, the same goes for two by any versions.
 */
export async function saveJudgements(
  db: Db,
  judgings: readonly Judging[],
  { firstStands = false } = {},
): Promise<Judgement[]> {
  const job = judgings[0]?.job;
  if (job === undefined) return [];
  const seqs = judgings.map(({ seq }) => seq);
  const rows = judgings.map((each) => ({
    seq: each.seq,
    key: attemptCallKey(each),
    judgement: encode(each.judgement),
    task_version: each.version,
  }));
  const { numUpdatedRows } = await db
    .updateTable('calls')
    .from(given(db, 'calls', rows))
    .set((eb) => ({ judgement: eb.ref('given.judgement'), task_version: eb.ref('given.task_version') }))
    .where('calls.job', '=', job)
    .where('calls.seq', 'in', seqs)
    .where(sql<boolean>`calls.seq = given.seq and calls.key = given.key`)
    .whereRef('calls.task_version', 'is distinct from', 'given.task_version')
    .$if(firstStands, (query) => query.where('calls.judgement', 'is', null))
    .executeTakeFirstOrThrow();
  if (Number(numUpdatedRows) === judgings.length) return judgings.map(({ judgement }) => judgement);
  const query = db.selectFrom('calls').select(['seq', 'key', 'judgement']).where('job', '=', job);
  const stored = await query.where('seq', 'in', seqs).where('purpose', '=', 'attempt').execute();
  const standing = new Map(stored.map((call) => [nameOf(call), call.judgement]));
  return rows.map((row) => decode(standing.get(nameOf(row)) ?? row.judgement));
}

/** Has the replies of a job's pending items judged again before they count, even by the same version of the task. */
export async function outdatePendingJudgements(db: Db, job: string): Promise<void> {
  const pending = db
    .selectFrom('items')
    .select(['seq', 'round'])
    .where('job', '=', job)
    .where('status', '=', 'pending');
  await db
    .updateTable('calls')
    .set({ task_version: null })
    .where('job', '=', job)
    .where('purpose', '=', 'attempt')
    .where(sql<boolean>`(seq, round) in ${pending}`)
    .execute();
}

/** Stores a judgement in place of any other, and with it a pipeline's new reply. */
export async function replaceJudgement(
  db: Db,
  key: AttemptKey,
  judgement: Judgement,
  version: string,
  replayed?: Pick<StoredCall, 'reply' | 'askedBy'>,
): Promise<void> {
  await db
    .updateTable('calls')
    .set({
      judgement: encode(judgement),
      task_version: version,
      ...(replayed && { reply: encode(replayed.reply), asked_by: replayed.askedBy }),
    })
    .where(isAttempt(key))
    .execute();
}

/** The answer that a reviewer should start from: one that fits the schema, with the fewest issues, and the latest. */
export function bestAnswer(attempts: readonly StoredAttempt[]): (Judgement & { answer: Json }) | undefined {
  const faults = ({ issues }: Judgement): number =>
    issues.length + (issues.some(({ rule }) => rule === 'schema') ? 1e6 : 0);
  return attempts
    .flatMap(({ judgement }) => (judgement?.answer === undefined ? [] : [judgement as Judgement & { answer: Json }]))
    .reverse()
    .sort((a, b) => faults(a) - faults(b))[0];
}

function isAttempt({ job, seq, ...attempt }: AttemptKey) {
  return (eb: ExpressionBuilder<Tables, 'calls'>) => eb.and({ job, seq, key: attemptCallKey(attempt) });
}

function toAttempt(row: Selectable<Tables['calls']>): StoredAttempt {
  return {
    counted: row.counted === 1,
    judgement: decode(row.judgement),
    taskVersion: row.task_version,
    ...toCall(row),
  };
}
