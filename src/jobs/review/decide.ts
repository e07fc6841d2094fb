import type { DecisionOutcome, DecisionRecord, IdentifiedDecision, Refusal } from '../../core/decision.js';
import { UsageError } from '../../core/errors.js';
import { findCertificate, type StoredCertificate } from '../../ledger/certificates.js';
import { decisionsByItem, decisionsOf, type NewDecision, recordDecisions } from '../../ledger/decisions.js';
import { isDisputed } from '../../ledger/endings.js';
import { attachWorkflow } from '../../ledger/item-workflows.js';
import { findItems, type Item, isOpen } from '../../ledger/items.js';
import { findJob, type Job } from '../../ledger/jobs.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Db } from '../../ledger/tables.js';
import { type Transition, transitionAll } from '../../ledger/transitions.js';
import { advance } from '../certify/advance.js';
import { noteDecision } from '../certify/findings.js';
import { atDeadline, type Effect, rejectOrRetry, takeBack } from './effects.js';
import { describeAction, keyOf } from './history.js';

// The one path by which a waiting item is decided: singly or in a group, from a client or by signal, by an undo or by
// its deadline. An approval's value is checked first, since validators may be slow. The rest is one transaction.

/** What someone wants done to one item, which they saw at `revision`. */
export type Proposal = { seq: number } & (
  | (IdentifiedDecision & { action: 'approve'; checked: Effect })
  | (IdentifiedDecision & { action: 'reject' | 'retry'; inGroup?: boolean })
  | (Omit<IdentifiedDecision, 'action'> & { action: 'undo' })
  | { action: 'deadline' | 'cancelled'; revision: number }
);

/** Judges an approval by the task's code. */
export type ApprovalCheck = (job: Job, item: Item, decision: IdentifiedDecision) => Promise<Effect>;

/** A reviewer's decision on one item. Applied or refused, it goes on record, once. */
export async function decideItem(
  ledger: Ledger,
  job: Job,
  item: Item,
  decision: IdentifiedDecision,
  check: ApprovalCheck,
): Promise<DecisionOutcome> {
  const { action } = decision;
  const { seq } = item;
  if (action !== 'approve') return commitOne(ledger, job, { ...decision, action, seq });

  const known = duplicateOrStale(item, await decisionsOf(ledger.read, item), decision);
  if (known?.repeated) return known;
  const checked = known?.refusal ? { refusal: known.refusal } : await check(job, item, decision);
  return commitOne(ledger, job, { ...decision, action, seq, checked });
}

export async function commitOne(ledger: Ledger, job: Job, proposal: Proposal): Promise<DecisionOutcome> {
  return (await commitDecisions(ledger, job, [proposal]))[0] as DecisionOutcome;
}

/** The transaction. The proposals are about different items, and each applies only if its item has not moved on. */
export function commitDecisions(
  ledger: Ledger,
  { key, name }: Job,
  proposals: readonly Proposal[],
): Promise<DecisionOutcome[]> {
  const seqs = proposals.map(({ seq }) => seq);
  return ledger.write(async (db) => {
    const job = await findJob(db, { key });
    if (!job) throw new UsageError(`Job "${name}" has been purged.`);
    const [items, records] = [await findItems(db, key, seqs), await decisionsByItem(db, key, seqs)];
    const certificate = await findCertificate(db, key);
    const commit: Commit = { db, job, certificate, toChange: [], toAttach: [], toRecord: [] };
    const outcomes: DecisionOutcome[] = [];
    for (const proposal of proposals)
      outcomes.push(await apply(commit, items.get(proposal.seq) as Item, records.get(proposal.seq) ?? [], proposal));
    await transitionAll(db, commit.toChange);
    for (const item of commit.toAttach) await attachWorkflow(db, job, item);
    await recordDecisions(db, commit.toRecord);
    if (certificate && outcomes.some(({ applied }) => applied)) await advance(db, key);
    return outcomes;
  }, key);
}

/** What the proposals of one transaction share. Their changes and records are written together. */
interface Commit {
  db: Db;
  job: Job;
  certificate?: StoredCertificate;
  toChange: Transition[];
  /** The items that need a workflow of their own, as they are after their change. */
  toAttach: Item[];
  toRecord: NewDecision[];
}

async function apply(
  { db, job, certificate, toChange, toAttach, toRecord }: Commit,
  item: Item,
  earlier: DecisionRecord[],
  proposal: Proposal,
): Promise<DecisionOutcome> {
  const known = duplicateOrStale(item, earlier, proposal);
  if (known?.repeated) return known;
  const effect = known?.refusal ? { refusal: known.refusal } : await effectOf(db, job, item, earlier, proposal);

  if ('by' in proposal && belongsOnRecord(proposal, effect)) {
    const { action, by, revision, decisionId, value, reason, hint } = proposal;
    const result =
      'refusal' in effect
        ? { applied: false, value, refusal: effect.refusal }
        : {
            applied: true,
            value: effect.value === undefined ? value : effect.value,
            overrode: effect.overrode,
            changes: effect.changes,
            disputed: isDisputed(item) ? item.issues : undefined,
          };
    const record = { action, by, revision, decisionId, reason, hint, ...result };
    toRecord.push({ job: item.job, seq: item.seq, ordinal: earlier.length + 1, record });
  }
  if ('refusal' in effect) return outcomeOf(item, { applied: false, refusal: effect.refusal });

  const { overrode } = effect;
  const change =
    certificate && 'by' in proposal
      ? await noteDecision(db, job, certificate, item, proposal, effect.change)
      : effect.change;
  const operation = 'by' in proposal && proposal.action !== 'undo' ? 'decide' : proposal.action;
  toChange.push({ from: item, operation: `${operation}/${item.revision}`, change });
  const changed = { ...item, status: change.status, revision: item.revision + 1 };
  // The worker that serves an item started alone may run no lanes, so its retries need its own workflow back.
  if (item.alone && changed.status === 'in_review') toAttach.push(changed);
  return outcomeOf(changed, { applied: true, overrode });
}

async function effectOf(db: Db, job: Job, item: Item, earlier: DecisionRecord[], proposal: Proposal): Promise<Effect> {
  switch (proposal.action) {
    case 'approve':
      return proposal.checked;
    case 'reject':
    case 'retry':
      return rejectOrRetry(job, item, proposal);
    case 'undo':
      return takeBack(db, item, earlier);
    case 'deadline':
      return atDeadline(db, job, item);
    case 'cancelled':
      return { change: { status: 'cancelled', issues: item.issues } };
  }
}

/**
 * A refused decision is recorded, since the sender of a signal has no other way to learn of it. A refused undo is not,
 * nor is a group's decision on an item that has changed since.
 */
function belongsOnRecord(proposal: Proposal, effect: Effect): boolean {
  if (!('refusal' in effect)) return true;
  return proposal.action !== 'undo' && !('inGroup' in proposal && effect.refusal.code === 'stale');
}

/** The outcome of a proposal that can change nothing, because it was received before or the item has moved on. */
export function duplicateOrStale(
  item: Item,
  earlier: readonly DecisionRecord[],
  { action, revision, decisionId, key }: Pick<Proposal, 'action' | 'revision'> & { decisionId?: string; key?: string },
): DecisionOutcome | undefined {
  if (key !== undefined && key !== keyOf(item)) {
    const message = `This decision is about another item "${item.id}": the job has been replaced by a new one of the same name.`;
    return outcomeOf(item, { applied: false, refusal: { code: 'stale', message } });
  }
  const first = earlier.find((record) => record.decisionId === decisionId);
  if (first) return { ...outcomeOf(item, first), repeated: true };
  const applies = action === 'undo' || (action === 'cancelled' ? isOpen(item) : item.status === 'in_review');
  if (applies && item.revision === revision) return undefined;
  return outcomeOf(item, { applied: false, refusal: staleRefusal(item, revision, earlier) });
}

function outcomeOf(item: Item, record: Pick<DecisionRecord, 'applied' | 'refusal' | 'overrode'>): DecisionOutcome {
  const { applied, refusal, overrode } = record;
  const { id, status, revision } = item;
  return { id, applied, status, revision, ...(refusal && { refusal }), ...(overrode && { overrode }) };
}

function staleRefusal(item: Item, revision: number, earlier: readonly DecisionRecord[]): Refusal {
  const applied = earlier.filter((record) => record.applied);
  const winner =
    applied.find((record) => record.revision === revision) ??
    applied.find((record) => record.revision === item.revision - 1);
  const standing =
    item.revision === revision
      ? `Item "${item.id}" is ${item.status}, not waiting for review`
      : `Item "${item.id}" is ${item.status} at revision ${item.revision}, and this decision is about revision ${revision}`;
  if (!winner) return { code: 'stale', message: `${standing}.` };
  const { action, by, at } = winner;
  return { code: 'stale', message: `${standing}: ${describeAction(winner)} at ${at}.`, winner: { action, by, at } };
}
