import { NO_USAGE } from '../../core/conversation.js';
import type { ResultRow } from '../../core/item.js';
import type { Json } from '../../core/json.js';
import { finishOf, replyText } from '../../core/reply.js';
import type { AttemptView, CallView } from '../../core/views.js';
import type { ExportRow } from '../../files/export.js';
import { attemptsByItem, type StoredAttempt, type Totals, totalsByItem } from '../../ledger/attempts.js';
import type { StoredCall } from '../../ledger/calls.js';
import { type Item, pagesOfItems, readInputs } from '../../ledger/items.js';
import type { Job } from '../../ledger/jobs.js';
import type { Db } from '../../ledger/tables.js';

export interface ResultOptions {
  /** Adds each row's `input`. */
  withInput?: boolean;
  /** Adds each row's `history`: every attempt, with its reply, issues and feedback. */
  withHistory?: boolean;
}

/** A row for each input row, in order. The job may be running. */
export async function* resultsOf(
  db: Db,
  job: Job,
  { withInput, withHistory }: ResultOptions = {},
): AsyncGenerator<ExportRow> {
  // Inputs and replies can be megabytes each.
  for await (const items of pagesOfItems(db, job.key, withInput || withHistory ? 50 : 500)) {
    const seqs = items.map(({ seq }) => seq);
    const totals = await totalsByItem(db, job.key, seqs);
    const inputs = withInput ? await readInputs(db, job.key, seqs) : undefined;
    const histories = withHistory ? await attemptsByItem(db, job.key, seqs) : undefined;
    for (const item of items) {
      const row: ExportRow = resultOf(item, totals.get(item.seq) as Totals);
      if (inputs) row.input = inputs.get(item.seq);
      if (histories) row.history = histories.get(item.seq)?.map(attemptView) as unknown as Json[];
      yield row;
    }
  }
}

export function resultOf(item: Item, { attempts, inputTokens, outputTokens, costUsd }: Totals): ResultRow {
  const { id, status, value, issues, decidedBy, flags, taskVersion } = item;
  const usage = { inputTokens, outputTokens };
  return { id, status, value, attempts, issues, decidedBy, usage, costUsd: roundUsd(costUsd), flags, taskVersion };
}

export function attemptView(attempt: StoredAttempt): AttemptView {
  const { judgement } = attempt;
  return {
    ...replyView(attempt),
    verdict: judgement?.kind ?? null,
    ...(judgement?.answer !== undefined && { answer: judgement.answer }),
    issues: judgement?.issues ?? [],
    feedback: judgement?.feedback ?? null,
    repairs: judgement?.repairs ?? [],
  };
}

export function callView(call: StoredCall): CallView {
  return { purpose: call.purpose, task: call.taskName, askedBy: call.askedBy, ...replyView(call) };
}

function replyView({
  round,
  number,
  reply,
  costUsd,
  durationMs,
  recordedAt,
}: StoredCall): Omit<CallView, 'purpose' | 'task' | 'askedBy'> {
  return {
    round,
    attempt: number,
    model: reply.kind === 'model' ? reply.model : null,
    reply: replyText(reply),
    finish: finishOf(reply),
    usage: reply.kind === 'model' ? reply.usage : NO_USAGE,
    costUsd: roundUsd(costUsd),
    durationMs,
    at: new Date(recordedAt).toISOString(),
  };
}

/** Takes off the noise that adding up floating-point numbers leaves. */
export function roundUsd(amount: number | null): number | null {
  return amount === null ? null : Math.round(amount * 1e10) / 1e10;
}
