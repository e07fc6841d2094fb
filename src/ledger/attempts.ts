import type { ExpressionBuilder, Selectable } from 'kysely';
import type { Json } from '../core/json.js';
import type { Judgement, Reply } from '../core/reply.js';
import type { ItemKey } from './items.js';
import { type Db, decode, encode, type Tables } from './tables.js';

export interface AttemptKey extends ItemKey {
  round: number;
  /** From 1, within the round. */
  number: number;
}

export interface StoredAttempt extends AttemptKey {
  reply: Reply;
  /** False for a request that the provider would not take. */
  counted: boolean;
  costUsd: number | null;
  durationMs: number;
  recordedAt: number;
  /** Null until the reply has been judged. */
  judgement: Judgement | null;
  /** The version of the task that judged it. */
  taskVersion: string | null;
}

export interface Totals {
  attempts: number;
  inputTokens: number;
  outputTokens: number;
  /** Null if any attempt's price is unknown. */
  costUsd: number | null;
}

export function isAttempt({ job, seq, round, number }: AttemptKey) {
  return (eb: ExpressionBuilder<Tables, 'attempts' | 'calls'>) => eb.and({ job, seq, round, number });
}

export function idempotencyKeyOf({ job, seq, round, number }: AttemptKey): string {
  return `${job}-${seq}-${round}-${number}`;
}

export async function findAttempt(db: Db, key: AttemptKey): Promise<StoredAttempt | undefined> {
  const row = await db.selectFrom('attempts').selectAll().where(isAttempt(key)).executeTakeFirst();
  return row && toAttempt(row);
}

/** Each item's attempts over all its rounds, oldest first. */
export async function attemptsByItem(
  db: Db,
  job: string,
  seqs: readonly number[],
): Promise<Map<number, StoredAttempt[]>> {
  const byItem = new Map(seqs.map((seq): [number, StoredAttempt[]] => [seq, []]));
  if (seqs.length === 0) return byItem;
  const query = db.selectFrom('attempts').selectAll().where('job', '=', job).where('seq', 'in', seqs);
  for (const row of await query.orderBy('seq').orderBy('round').orderBy('number').execute())
    byItem.get(row.seq)?.push(toAttempt(row));
  return byItem;
}

export async function attemptsOf(db: Db, { job, seq }: ItemKey): Promise<StoredAttempt[]> {
  return (await attemptsByItem(db, job, [seq])).get(seq) ?? [];
}

export async function totalsByItem(db: Db, job: string, seqs: readonly number[]): Promise<Map<number, Totals>> {
  const totals = new Map(
    seqs.map((seq): [number, Totals] => [seq, { attempts: 0, inputTokens: 0, outputTokens: 0, costUsd: 0 }]),
  );
  if (seqs.length === 0) return totals;
  const rows = await db
    .selectFrom('attempts')
    .select(['seq', 'counted', 'input_tokens', 'output_tokens', 'cost_usd'])
    .where('job', '=', job)
    .where('seq', 'in', seqs)
    .execute();
  for (const row of rows) {
    const sum = totals.get(row.seq) as Totals;
    sum.attempts += row.counted;
    sum.inputTokens += row.input_tokens;
    sum.outputTokens += row.output_tokens;
    sum.costUsd = sum.costUsd === null || row.cost_usd === null ? null : sum.costUsd + row.cost_usd;
  }
  return totals;
}

export async function totalsOf(db: Db, { job, seq }: ItemKey): Promise<Totals> {
  return (await totalsByItem(db, job, [seq])).get(seq) as Totals;
}

/** Stores a judgement and returns the one that stands: of two by the same version, the first. */
export async function saveJudgement(
  db: Db,
  key: AttemptKey,
  judgement: Judgement,
  version: string,
): Promise<Judgement> {
  const { numUpdatedRows } = await db
    .updateTable('attempts')
    .set({ judgement: encode(judgement), task_version: version })
    .where(isAttempt(key))
    .where((eb) => eb.or([eb('task_version', 'is', null), eb('task_version', '!=', version)]))
    .executeTakeFirstOrThrow();
  if (numUpdatedRows > 0n) return judgement;
  const first = await db.selectFrom('attempts').select('judgement').where(isAttempt(key)).executeTakeFirst();
  return decode(first?.judgement ?? null) ?? judgement;
}

/** Stores a judgement in place of any other. */
export async function replaceJudgement(db: Db, key: AttemptKey, judgement: Judgement, version: string): Promise<void> {
  await db
    .updateTable('attempts')
    .set({ judgement: encode(judgement), task_version: version })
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

function toAttempt(row: Selectable<Tables['attempts']>): StoredAttempt {
  return {
    job: row.job,
    seq: row.seq,
    round: row.round,
    number: row.number,
    reply: decode(row.reply),
    counted: row.counted === 1,
    costUsd: row.cost_usd,
    durationMs: row.duration_ms,
    recordedAt: row.recorded_at,
    judgement: decode(row.judgement),
    taskVersion: row.task_version,
  };
}
