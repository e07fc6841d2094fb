import type { Ending } from '../../src/core/policy.js';
import { advancePhase } from '../../src/jobs/end.js';
import { stopBatching } from '../../src/ledger/batches/batches.js';
import type { StoredAttempt } from '../../src/ledger/calls/attempts.js';
import { hasDue } from '../../src/ledger/items/due.js';
import { endOfRound } from '../../src/ledger/items/endings.js';
import type { Item } from '../../src/ledger/items/items.js';
import { type Transition, transitionAll } from '../../src/ledger/items/transitions.js';
import type { Job } from '../../src/ledger/jobs/jobs.js';
import { putOff } from '../../src/ledger/jobs/outbox.js';
import type { Db, Pause } from '../../src/ledger/tables.js';
import { unlessDrawn } from '../../src/review/draw.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkFailureRates } from './guard.js';

/** A round that ends on `last`, which is one of the item's `attempts` and has been judged. */
export interface RoundEnd {
  item: Item;
  attempts: readonly StoredAttempt[];
  last: StoredAttempt;
  ending: Ending;
  /** Of the workflow that ran the round, if one did. */
  workflowId: string | undefined;
}

export interface Settled extends Transition {
  from: Item;
  last: StoredAttempt;
}

/** Gives the items their statuses. Returns the changes that were made, and for bulk work any reason to pause the job. */
export async function saveEndings(
  db: Db,
  job: Job,
  rounds: readonly RoundEnd[],
  { isBulk }: { isBulk: boolean },
): Promise<{ settled: Settled[]; alarm: Pause | undefined }> {
  const endings: Settled[] = [];
  for (const { item, attempts, last, ending, workflowId } of rounds) {
    const change = await unlessDrawn(db, job, item, endOfRound(job, item, ending, last, attempts));
    const settledBy = change.status === 'in_review' ? undefined : workflowId;
    endings.push({ from: item, operation: `settle/${item.revision}`, change: { settledBy, ...change }, last });
  }
  const settled = await transitionAll(db, endings);
  // An item's own workflow reads the ledger next. It needs a signal only if it has ended before it could.
  const ownRounds = settled
    .filter(({ from }) => from.alone)
    .map(({ from }) => ({ ...from, revision: from.revision + 1 }));
  await putOff(db, 'workflow', ownRounds);
  if (job.batchingSince !== null && !(await hasDue(db, job, 'bulk'))) await stopBatching(db, job.key);
  // In the same transaction, so that nobody sees a job as done and then finds a certificate opening.
  await advancePhase(db, job.key);
  const ended = settled.flatMap(({ last: { seq, round, judgement } }) =>
    judgement ? { seq, round, verdict: judgement } : [],
  );
  return { settled, alarm: isBulk ? await checkFailureRates(db, job.key, ended) : undefined };
}

/** For when the change has been committed. */
export function reportSettled({ emit }: Runtime, job: Job, { from, change }: Settled): void {
  emit({ type: 'settled', job: job.name, id: from.id, status: change.status as Ending });
}
