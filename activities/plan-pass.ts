import { mayPoll } from '../src/calls/batches/context.js';
import { removeLeftovers } from '../src/calls/batches/remove.js';
import { passIsDue } from '../src/jobs/passes.js';
import { passOf, type Scope } from '../src/protocol/activities.js';
import { MAX_CALLS_A_LANE } from './next-items.js';
import type { Activity } from './support/activity.js';

/** Fewer lanes make fuller groups. A ledger that machines share gets more, to spread over their workers. */
const MIN_LANES = { sqlite: 1, postgres: 4 };

export async function planPass({ runtime }: Activity, scope: Scope): Promise<number> {
  const { ledger, emit, stopSignal: signal } = runtime;
  const job = await runtime.job(scope);
  if (!job) return 0;
  if (!(await passIsDue(ledger.read, job, passOf(scope)))) {
    // No later batch will come, with which to delete what a crash or a fault has left of the last ones.
    if (passOf(scope) === 'bulk' && mayPoll(job)) await removeLeftovers({ ledger, job, emit, signal });
    return 0;
  }
  // A retry may come at any time, and with several lanes, the one whose share it falls in may have ended.
  if (passOf(scope) === 'retries') return 1;
  return Math.max(MIN_LANES[ledger.kind], Math.ceil(job.spec.concurrency / MAX_CALLS_A_LANE));
}
