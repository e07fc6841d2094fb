import { randomUUID } from 'node:crypto';
import { type Decision, type DecisionOutcome, parseDecision } from '../../core/decision.js';
import { UsageError } from '../../core/errors.js';
import { requireItem } from '../../ledger/items/items.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { repeatLimiter } from '../../resilience/repeats.js';
import { type ApprovalCheck, decide } from '../../review/decide.js';
import type { Backend } from '../backend.js';
import { deliver } from '../outbox.js';
import { forwardApproval } from './forward.js';

const SIGNAL_TIMEOUT_MS = 2000;
/** A signal costs more than a decision, so those that follow closely on one leave theirs to the worker, which groups them. */
const SIGNAL_EVERY_MS = 1000;
const maySignal = repeatLimiter();

export function checkDecision(sent: unknown): Decision & { decisionId: string } {
  const decision = parseDecision(sent);
  if (typeof decision === 'string') throw new UsageError(decision);
  return { decisionId: randomUUID(), ...decision };
}

const NO_TASK: ApprovalCheck = async () => ({ refusal: { code: 'no_task', message: 'This client has no worker.' } });

/** Decides in this process, unless it is an approval and the task's code is elsewhere. A worker's client has `check`. */
export async function sendDecision(
  backend: Backend,
  job: Job,
  id: string,
  sent: Decision,
  check = NO_TASK,
): Promise<DecisionOutcome> {
  const given = checkDecision(sent);
  const item = await requireItem(backend.ledger.read, job, id);
  const decision = { revision: item.revision, ...given };
  const forward = (): Promise<DecisionOutcome> => forwardApproval(backend, job, { seq: item.seq, decision });
  const outcome = await decide(backend.ledger, job, item, decision, { check, forward });
  if (outcome.applied && (item.hasWorkflow || item.alone)) await thenSignal(backend, job, outcome);
  // Only the queue's count is behind, which no reviewer need wait for.
  else if (outcome.applied && maySignal(job.key, SIGNAL_EVERY_MS))
    backend.finishBeforeClosing(thenSignal(backend, job, outcome));
  // Only our own resending can repeat a decision that came without an id.
  return outcome.repeated && !sent.decisionId ? { ...outcome, repeated: undefined } : outcome;
}

/** Tells Temporal of a change once it is made. The change stands if that fails, and the next worker tells it. */
export async function thenSignal<T>(backend: Backend, job: Job, change: T | Promise<T>): Promise<T> {
  const outcome = await change;
  await backend
    .temporal()
    .then((temporal) => temporal.withDeadline(Date.now() + SIGNAL_TIMEOUT_MS, () => deliver(backend, job)))
    .catch(() => {});
  return outcome;
}
