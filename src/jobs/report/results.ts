import { NO_USAGE } from '../../core/conversation.js';
import { roundUsd } from '../../core/cost.js';
import { UsageError } from '../../core/errors.js';
import {
  checkStatuses,
  type Evidence,
  hasValue,
  type ResultRow,
  STATUSES,
  type Status,
  showsConfidence,
} from '../../core/item.js';
import type { Json } from '../../core/json.js';
import { finishOf, replyText } from '../../core/reply.js';
import { isForCertificate } from '../../core/review.js';
import type { AttemptView, CallView } from '../../core/views.js';
import type { ExportRow } from '../../files/export.js';
import {
  attemptsByItem,
  attemptsOf,
  type StoredAttempt,
  type Totals,
  totalsByItem,
  totalsOf,
} from '../../ledger/calls/attempts.js';
import type { StoredCall } from '../../ledger/calls/calls.js';
import { certificatesOf, certifiedIn } from '../../ledger/certificates/certificates.js';
import { readInputs } from '../../ledger/items/inputs.js';
import { inputRevisionOf } from '../../ledger/items/intake.js';
import type { Item } from '../../ledger/items/items.js';
import { pagesOfResultItems, type ResultItem } from '../../ledger/items/pages.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { decisionsByItem, decisionsOf } from '../../ledger/reviews/decisions.js';
import { heldAt } from '../../ledger/reviews/reviews.js';
import type { Db } from '../../ledger/tables.js';
import { NOT_REVIEWED, reviewFactsOf } from '../../review/history.js';
import { evidenceByItem } from './evidence.js';

export interface ResultOptions {
  /** Adds each row's `input`. */
  withInput?: boolean;
  /** Adds each row's `history`: every attempt, with its reply, issues and feedback. */
  withHistory?: boolean;
  /** Only rows with this status, or with one of these. */
  status?: Status | readonly Status[];
  /** Only rows that changed at this time or later, or that an export at this time would have lacked for a certificate's sake. */
  since?: Date | string;
  /** Only rows whose value a reviewer changed. */
  corrected?: boolean;
  /** Only rows that a finished certificate covers. */
  certified?: boolean;
  /** From a submission. If another has replaced rows since, the results end in an error, and no file is written. */
  inputRevision?: number;
}

/** A row for each input row that the options choose, in order. The job may be running. */
export async function* resultsOf(db: Db, job: Job, options: ResultOptions = {}): AsyncGenerator<ExportRow> {
  const statuses = [options.status ?? STATUSES].flat();
  checkStatuses(statuses);
  const isNew = await newSince(db, job, options);
  // Inputs and replies can be megabytes each.
  const size = options.withInput || options.withHistory ? 50 : 500;
  for await (const page of pagesOfResultItems(db, job.key, statuses, size))
    yield* await resultsOfItems(db, job, page.filter(isNew), options);
  await checkInputRevision(db, job, options.inputRevision);
}

/** In the order of `page`. Only the options `certified` and `corrected` leave any out. */
export async function resultsOfItems(
  db: Db,
  job: Job,
  page: ResultItem[],
  options: ResultOptions = {},
): Promise<ExportRow[]> {
  const { withInput, withHistory, corrected } = options;
  const certified = await certifiedIn(db, job.key);
  const items = page.filter((item) => !options.certified || certificateOf(item, certified));
  const seqs = items.map(({ seq }) => seq);
  const totals = await totalsByItem(db, job.key, seqs);
  const evidence = await evidenceByItem(db, job, items);
  const inputs = withInput ? await readInputs(db, job.key, seqs) : undefined;
  const decided = items.flatMap(({ seq, decidedBy }) => (decidedBy === null ? [] : seq));
  const decisions = await decisionsByItem(db, job.key, decided);
  const histories = await attemptsByItem(db, job.key, withHistory ? seqs : decided);
  const rows: ExportRow[] = [];
  for (const item of items) {
    const attempts = histories.get(item.seq) ?? [];
    const review = reviewFactsOf(job, item, attempts, decisions.get(item.seq) ?? []);
    if (corrected && !review.corrected) continue;
    const row: ExportRow = resultOf(item, certified, totals.get(item.seq) as Totals, review, evidence.get(item.seq));
    if (inputs) row.input = inputs.get(item.seq);
    // The replies would give away what a blind check withholds.
    if (withHistory) row.history = (isForCertificate(item) ? [] : attempts).map(attemptView) as unknown as Json[];
    rows.push(row);
  }
  return rows;
}

export async function checkInputRevision(db: Db, job: Job, submitted: number | undefined): Promise<void> {
  if (submitted !== undefined && submitted !== (await inputRevisionOf(db, job.key)))
    throw new UsageError(
      `Another run has since replaced rows of job "${job.name}", so its results no longer answer this input. Give each input a job of its own.`,
    );
}

/** The result of one item. */
export async function readResult(db: Db, job: Job, item: Item): Promise<ResultRow> {
  const review =
    item.decidedBy === null
      ? NOT_REVIEWED
      : reviewFactsOf(job, item, await attemptsOf(db, item), await decisionsOf(db, item));
  return resultOf(
    item,
    await certifiedIn(db, job.key),
    await totalsOf(db, item),
    review,
    (await evidenceByItem(db, job, [item])).get(item.seq),
  );
}

async function newSince(db: Db, job: Job, { since, certified }: ResultOptions): Promise<(item: ResultItem) => boolean> {
  if (since === undefined) return () => true;
  // A row keeps its time while a certificate holds it and when that is finished, so an earlier export may have missed it.
  const from = timeOf(since);
  const held = await heldAt(db, job.key, from);
  const certificates = certified ? await certificatesOf(db, job.key) : [];
  const earlier = new Set(
    certificates.flatMap(({ number, state, summary }) =>
      state === 'certified' && (summary.certifiedAt ?? 0) < from ? number : [],
    ),
  );
  return ({ updatedAt, seq, certificate }) =>
    updatedAt >= from || held.has(seq) || (certified === true && certificate !== null && !earlier.has(certificate));
}

/** Only ISO 8601 is read, since 03/04/2026 is two different days. */
function timeOf(since: Date | string): number {
  const day = typeof since === 'string' ? since.slice(0, 10) : undefined;
  const isDay = day === undefined || new Date(day).toJSON()?.slice(0, 10) === day;
  const time = new Date(since).getTime();
  if (isDay && !Number.isNaN(time)) return time;
  throw new UsageError(`Cannot read "${since}" as a time. Write it like 2026-03-31 or 2026-03-31T18:00:00Z.`);
}

export function resultOf(
  item: ResultItem,
  certified: ReadonlyMap<number | null, string>,
  totals: Totals,
  review = NOT_REVIEWED,
  evidence: readonly Evidence[] = [],
): ResultRow {
  const { id, status, value, issues, decidedBy, flags, taskVersion } = item;
  const { attempts, inputTokens, outputTokens, cachedInputTokens, reasoningTokens } = totals;
  const isRated = showsConfidence(item);
  return {
    id,
    status,
    value,
    attempts,
    issues,
    decidedBy,
    certificate: certificateOf(item, certified),
    usage: { inputTokens, outputTokens, cachedInputTokens, reasoningTokens },
    costUsd: roundUsd(totals.costUsd),
    flags,
    confidence: isRated ? item.confidence : null,
    ...(isRated && item.fieldConfidence && { fieldConfidence: item.fieldConfidence }),
    taskVersion,
    updatedAt: new Date(item.updatedAt).toISOString(),
    ...review,
    evidence,
  };
}

function certificateOf(
  { status, certificate }: ResultItem,
  certified: ReadonlyMap<number | null, string>,
): string | null {
  return (hasValue(status) && certified.get(certificate)) || null;
}

export function attemptView(attempt: StoredAttempt): AttemptView {
  const { judgement } = attempt;
  return {
    ...replyView(attempt),
    judgedBy: attempt.taskVersion,
    verdict: judgement?.kind ?? null,
    ...(judgement?.answer !== undefined && { answer: judgement.answer }),
    issues: judgement?.issues ?? [],
    feedback: judgement?.feedback ?? null,
    repairs: judgement?.repairs ?? [],
    ...(judgement?.escalation && { escalation: judgement.escalation }),
  };
}

export function callView(call: StoredCall): CallView {
  return { purpose: call.purpose, task: call.taskName, ...replyView(call) };
}

function replyView({
  round,
  number,
  askedBy,
  reply,
  costUsd,
  durationMs,
  recordedAt,
}: StoredCall): Omit<CallView, 'purpose' | 'task'> {
  return {
    round,
    attempt: number,
    askedBy,
    model: reply.kind === 'model' ? reply.model : null,
    reply: replyText(reply),
    finish: finishOf(reply),
    usage: reply.kind === 'model' ? reply.usage : NO_USAGE,
    costUsd: roundUsd(costUsd),
    durationMs,
    at: new Date(recordedAt).toISOString(),
  };
}
