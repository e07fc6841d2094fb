import { UsageError } from '../../src/core/errors.js';
import { ProviderFault } from '../../src/core/fault.js';
import type { Row } from '../../src/core/item.js';
import { NotNow } from '../../src/core/not-now.js';
import type { JobGate } from '../../src/jobs/calls/job-gate.js';
import {
  type AttemptKey,
  attemptsBefore,
  attemptsByItem,
  idempotencyKeyOf,
  type StoredAttempt,
} from '../../src/ledger/calls/attempts.js';
import { readInputs } from '../../src/ledger/items/inputs.js';
import { findItems, type Item } from '../../src/ledger/items/items.js';
import type { Job } from '../../src/ledger/jobs/jobs.js';
import { type Answer, type AttemptRef, passOf, type Scope } from '../../src/protocol/activities.js';
import type { AttemptScope } from '../../src/task/judge.js';
import { type KeptRow, nameOfAttempt } from '../runtime/kept-rows.js';
import { finishedStep, type RunningSteps, type Step } from '../runtime/running-steps.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Activity } from './activity.js';
import { gather } from './gather.js';

/** One attempt to make or to judge, with all that the ledger knows of its item. */
export interface Work extends AttemptScope {
  gate: JobGate;
  job: Job;
  item: Item;
  key: AttemptKey;
  /** All the item's attempts, over all rounds. */
  attempts: readonly StoredAttempt[];
  /** This attempt, if its reply is recorded. */
  recorded: StoredAttempt | undefined;
}

/** Answers for the steps that finish soon. */
export function answerGroup<Result>(
  { context }: Activity,
  scope: Scope,
  steps: Step<Answer<Result>>[],
): Promise<Answer<Result>[]> {
  return gather(steps, context.cancellationSignal, { preferSharing: passOf(scope) === 'bulk' });
}

/** Starts `step` for each attempt of a group, or joins the run that is under way. */
export async function startGroup<Request extends AttemptRef, Result>(
  { runtime, running, scope }: { runtime: Runtime; running: RunningSteps; scope: Scope },
  requests: readonly Request[],
  step: (work: Work, request: Request) => Promise<Answer<Result>>,
): Promise<Step<Answer<Result>>[]> {
  const job = await runtime.job(scope);
  if (!job) return requests.map(() => finishedStep('stopped'));
  const gate = await runtime.gate(job);
  const kind = passOf(scope) === 'retries' ? 'individual' : 'bulk';

  const nameOf = (request: AttemptRef): string => nameOfAttempt(job.key, request);
  const unstarted = requests.filter((request) => !running.has(nameOf(request)));
  const { read } = runtime.ledger;
  const stored = Promise.all([
    rowsOf(runtime, job, unstarted),
    attemptsByItem(
      read,
      job.key,
      unstarted.map(({ seq }) => seq),
    ),
  ]);

  const start = async (request: Request): Promise<Answer<Result>> => {
    const { seq, round, attempt: number } = request;
    const [rows, histories] = await stored;
    const { item, input = {} } = rows.get(seq) ?? {};
    if (item?.revision !== request.revision) return 'stopped';

    const key = { job: job.key, seq, round, number };
    const attempts = histories.get(seq) ?? [];
    const work: Work = {
      gate,
      caller: gate.caller({ job, item, round, number, work: kind }),
      job,
      item,
      key,
      attempts,
      recorded: attempts.find((each) => each.round === round && each.number === number),
      input,
      earlier: attemptsBefore(attempts, key),
      hint: item.hint,
      stored: { db: read, job, item, attempts },
      idempotencyKey: idempotencyKeyOf(key),
    };
    try {
      return await step(work, request);
    } catch (error) {
      if (!(error instanceof NotNow)) throw error;
      const { reason, cause } = error;
      // Temporal tries the activity again: for the ledger's trouble, and for a key that another worker may have.
      if (reason === 'blocked' ? kind === 'individual' && cause instanceof UsageError : cause) throw cause;
      if (reason === 'blocked')
        await gate.pause({
          code: cause instanceof ProviderFault ? cause.code : 'bad_setting',
          message: error.message,
        });
      return reason === 'interrupted' ? null : 'stopped';
    }
  };
  return requests.map((request) => running.join(nameOf(request), () => start(request)));
}

type ItemRow = Pick<KeptRow, 'item' | 'input'>;

/** By `seq`: as this worker has kept them, or else from the ledger. */
async function rowsOf({ ledger, keptRows }: Runtime, job: Job, attempts: AttemptRef[]): Promise<Map<number, ItemRow>> {
  const rows = new Map<number, ItemRow>();
  const missing: number[] = [];
  for (const attempt of attempts) {
    const kept = keptRows.take(job.key, attempt);
    if (kept) rows.set(attempt.seq, kept);
    else missing.push(attempt.seq);
  }
  const [items, inputs] = await Promise.all([
    findItems(ledger.read, job.key, missing),
    readInputs(ledger.read, job.key, missing),
  ]);
  for (const [seq, item] of items) rows.set(seq, { item, input: inputs.get(seq) as Row });
  return rows;
}
