import { randomUUID } from 'node:crypto';
import { type Decision, type DecisionOutcome, parseDecision } from '../core/decision.js';
import { UsageError } from '../core/errors.js';
import type { Issue } from '../core/verdict.js';
import { attemptsOf } from '../ledger/attempts.js';
import { decisionsOf, foregoneOutcome, outcomeOf, recordDecision, staleRefusal } from '../ledger/decisions.js';
import { AUDIT_ISSUE, declined, viaOwnWorkflow } from '../ledger/endings.js';
import { findItems, type Item, requireItem, transition } from '../ledger/items.js';
import type { Job } from '../ledger/jobs.js';
import { waitingItems } from '../ledger/reviews.js';
import type { Db } from '../ledger/tables.js';
import { decideUpdate } from '../protocol/workflows.js';
import type { Backend } from './backend.js';
import { inParallel } from './in-parallel.js';
import { isNamed, wakeItems, wakeNext } from './owed.js';
import type { GroupKey, GroupOutcome } from './review-api.js';
import { refuseForSession } from './session.js';

/** Long enough for a slow validator and a worker's restart together. */
const PATIENCE_MS = 120_000;
/** Few enough that other reviewers hardly wait for the ledger. */
const DECISIONS_A_COMMIT = 100;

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

/** It needs no validator, so it starts in the ledger, which takes seconds where a call to each workflow takes minutes. */
export async function decideGroup(backend: Backend, job: Job, group: GroupKey, sent: Decision): Promise<GroupOutcome> {
  const { ledger } = backend;
  const { action, by, reason, hint } = checkDecision(sent);
  if (action === 'approve')
    throw new UsageError('A group can be retried or rejected. Values are approved one at a time.');
  const decision = { action, by, reason, hint, decisionId: randomUUID() };
  const temporal = await backend.temporal();

  async function decideOne(db: Db, { revision }: Item, item: Item | undefined): Promise<keyof GroupOutcome> {
    if (item?.revision !== revision) return 'refused';
    if (item.claim && item.claim.by !== by) return 'claimed';
    await transition(db, item, `decide/${revision}`, { ...declined(job, item, decision), owed: 'asleep' });
    await recordDecision(db, item, { ...decision, revision, applied: true });
    return 'applied';
  }

  const outcome: GroupOutcome = { applied: 0, refused: 0, claimed: 0 };
  for (const rest = await waitingItems(ledger.read, job.key, { group }); rest.length > 0; ) {
    const seen = rest.splice(0, DECISIONS_A_COMMIT);
    const seqs = seen.map(({ seq }) => seq);
    const kinds = await ledger.write(async (db) => {
      const items = await findItems(db, job.key, seqs);
      return inParallel(seen, 1, (each) => decideOne(db, each, items.get(each.seq)));
    });
    for (const kind of kinds) outcome[kind]++;
  }
  await wakeNext(temporal, ledger, job);
  return outcome;
}

/** Takes back the decision that made the item's present revision. Its workflow may have ended, so this starts in the ledger. */
export async function undo(
  backend: Backend,
  job: Job,
  id: string,
  sent: Omit<Decision, 'action'>,
): Promise<DecisionOutcome> {
  refuseForSession(job, 'take a decision back');
  const { by, reason, revision: seen, decisionId = randomUUID() } = checkDecision({ ...sent, action: 'reject' });

  const outcome = await backend.ledger.write(async (db): Promise<DecisionOutcome> => {
    const item = await requireItem(db, job, id);
    const revision = seen ?? item.revision;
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
      owed: 'awake',
    });
    await recordDecision(db, item, { action: 'undo', by, reason, revision, decisionId, applied: true });
    return { id, applied: true, status: 'in_review', revision: revision + 1 };
  });

  if (outcome.applied)
    await wakeItems(await backend.temporal(), job, [await requireItem(backend.ledger.read, job, id)]);
  return outcome;
}
