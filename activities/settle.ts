import { endingOf } from '../src/core/policy.js';
import { deliver } from '../src/jobs/outbox.js';
import { attemptsByItem } from '../src/ledger/calls/attempts.js';
import { findItems } from '../src/ledger/items/items.js';
import type { Job } from '../src/ledger/jobs/jobs.js';
import { passOf, type Scope, type Settlement } from '../src/protocol/activities.js';
import { repeatLimiter } from '../src/resilience/repeats.js';
import type { Runtime } from './runtime/runtime.js';
import { type Activity, servicesOf } from './support/activity.js';
import { reportSettled, type Settled, saveEndings } from './support/endings.js';

/** The least time between two signals from a job's lanes to its review queue. The worker sends what they leave. */
const SIGNAL_EVERY_MS = 1000;
const maySignal = repeatLimiter();

export async function settle(activity: Activity, scope: Scope, settlements: Settlement[]): Promise<void> {
  const { runtime, context } = activity;
  const job = await runtime.job(scope);
  if (!job) return;
  const workflowId = context.info.workflowExecution?.workflowId;
  const settled = await endRounds(runtime, job, settlements, { isBulk: passOf(scope) === 'bulk', workflowId });
  if (settled.some(({ change }) => change.status === 'in_review') && maySignal(job.key, SIGNAL_EVERY_MS))
    await deliver(servicesOf(activity), job);
}

/** Gives the items their statuses, and returns the changes that were made. */
export async function endRounds(
  runtime: Runtime,
  job: Job,
  settlements: readonly Settlement[],
  { isBulk = false, workflowId }: { isBulk?: boolean; workflowId?: string } = {},
): Promise<Settled[]> {
  const seqs = settlements.map(({ seq }) => seq);

  const { settled, alarm } = await runtime.ledger.write(async (db) => {
    const [items, histories] = [await findItems(db, job.key, seqs), await attemptsByItem(db, job.key, seqs)];
    const rounds = settlements.flatMap(({ seq, revision, round, attempt, ending }) => {
      const item = items.get(seq);
      const attempts = histories.get(seq) ?? [];
      const last = attempts.find((each) => each.round === round && each.number === attempt);
      if (item?.revision !== revision || !last) return [];
      // A recheck has outdated this pass. The item stays pending, so a lane takes it up and has it judged again.
      if (last.judgement?.kind === 'pass' && last.taskVersion === null && !job.followsTask) return [];
      // Only what the ledger has as passing is accepted, though another version of the task has judged it since.
      const stands = ending === 'accepted' && last.judgement ? endingOf(last.judgement, job.spec.policy) : ending;
      return { item, attempts, last, ending: stands, workflowId };
    });
    return saveEndings(db, job, rounds, { isBulk });
  }, job.key);

  for (const each of settled) reportSettled(runtime, job, each);
  if (alarm) await (await runtime.gate(job)).pause(alarm);
  return settled;
}
