import { randomUUID } from 'node:crypto';
import { type Decision, type DecisionOutcome, parseDecision } from '../core/decision.js';
import { UsageError } from '../core/errors.js';
import type { Issue } from '../core/verdict.js';
import { attemptsOf } from '../ledger/attempts.js';
import { decisionsOf, foregoneOutcome, outcomeOf, recordDecision, staleRefusal } from '../ledger/decisions.js';
import { AUDIT_ISSUE, viaOwnWorkflow } from '../ledger/endings.js';
import { type Change, type Item, requireItem, transition } from '../ledger/items.js';
import type { Job } from '../ledger/jobs.js';
import type { Db } from '../ledger/tables.js';
import { decideUpdate } from '../protocol/workflows.js';
import type { Backend } from './backend.js';
import { isNamed, wakeItems } from './owed.js';
import type { Undo } from './review-api.js';
import { refuseForSession } from './session.js';

/** Long enough for a slow validator and a worker's restart together. */
const PATIENCE_MS = 120_000;

export function checkDecision(sent: unknown): Decision {
  const decision = parseDecision(sent);
  if (typeof decision === 'string') throw new UsageError(decision);
  return decision;
}

/** Sends a decision to the item's workflow, unless the ledger shows already that it can change nothing. */
export async function decide(backend: Backend, job: Job, id: string, sent: Decision): Promise<DecisionOutcome> {
  const { read } = backend.ledger;
  const given = checkDecision(sent);
  let item = await requireItem(read, job, id);
  const decision = { revision: item.revision, decisionId: randomUUID(), ...given };

  for (let tries = 1; ; tries++) {
    const foregone = await foregoneOutcome(read, item, decision);
    if (foregone) return tries > 1 && !given.decisionId ? { ...foregone, repeated: undefined } : foregone;

    const temporal = await backend.temporal();
    // It was not found if its start is still owed, or if it was terminated, or lost with its cluster.
    if (tries > 1) await wakeItems(temporal, job, [item]);
    try {
      const handle = temporal.workflow.getHandle(item.workflowId as string);
      return await temporal.withDeadline(Date.now() + PATIENCE_MS, () =>
        handle.executeUpdate(decideUpdate, { args: [decision] }),
      );
    } catch (error) {
      if (isNamed(error, 'WorkflowUpdateRPCTimeoutOrCancelledError'))
        throw new UsageError(
          `No worker has answered for job "${job.name}". Start "amends review" or "amends worker", then look at the item again.`,
        );
      if (tries === 3) throw error;
    }
    item = await requireItem(read, job, id);
  }
}

/** Takes back the decision that made the item's present revision. Its workflow may have ended, so this starts in the ledger. */
export async function undo(backend: Backend, job: Job, id: string, sent: Undo): Promise<DecisionOutcome> {
  const checked = checkUndo(job, sent);
  const outcome = await backend.ledger.write(async (db) =>
    takeBack(db, job, await requireItem(db, job, id), checked, 'awake'),
  );
  if (outcome.applied)
    await wakeItems(await backend.temporal(), job, [await requireItem(backend.ledger.read, job, id)]);
  return outcome;
}

export function checkUndo(job: Job, sent: Undo): Undo & { decisionId: string } {
  refuseForSession(job, 'take a decision back');
  const { by, reason, revision, decisionId = randomUUID() } = checkDecision({ ...sent, action: 'reject' });
  return { by, reason, revision, decisionId };
}

export async function takeBack(
  db: Db,
  job: Job,
  item: Item,
  { by, reason, revision = item.revision, decisionId }: Undo & { decisionId: string },
  owed: Change['owed'],
): Promise<DecisionOutcome> {
  const { id } = item;
  const decisions = await decisionsOf(db, item);
  const earlier = decisions.find((each) => each.decisionId === decisionId);
  if (earlier) return { ...outcomeOf(item, earlier), repeated: true };
  if (revision !== item.revision)
    return outcomeOf(item, { applied: false, refusal: staleRefusal(item, revision, decisions) });

  const last = decisions.findLast(({ applied }) => applied);
  if (last?.revision !== revision - 1 || last.action === 'undo') {
    const message = `Item "${id}" is ${item.status}, and not by a reviewer's decision, so there is nothing to take back.`;
    return outcomeOf(item, { applied: false, refusal: { code: 'stale', message } });
  }
  const judged = (await attemptsOf(db, item)).findLast(
    ({ judgement, round }) => judgement && (last.action !== 'retry' || round < item.round),
  );
  const wasAudit = item.audit !== null && judged?.judgement?.kind === 'pass';
  const issues: readonly Issue[] = wasAudit ? [AUDIT_ISSUE] : (judged?.judgement?.issues ?? []);
  const audit: Item['audit'] = wasAudit ? 'waiting' : item.audit;
  await transition(db, item, `undo/${revision}`, {
    status: 'in_review',
    issues,
    audit,
    hint: null,
    ...viaOwnWorkflow(job, item),
    owed,
  });
  await recordDecision(db, item, { action: 'undo', by, reason, revision, decisionId, applied: true });
  return { id, applied: true, status: 'in_review', revision: revision + 1 };
}
