import type { DecisionOutcome, DecisionRecord, IdentifiedDecision, Refusal } from '../core/decision.js';
import { NotAllowed, UsageError } from '../core/errors.js';
import { canReopen } from '../core/item.js';
import { groupBy } from '../core/lists.js';
import { type CertificateKey, findCertificate } from '../ledger/certificates/certificates.js';
import { voidedByChanging } from '../ledger/certificates/coverage.js';
import { attachWorkflow } from '../ledger/items/item-workflows.js';
import { findItems, type Item, isOpen } from '../ledger/items/items.js';
import { type Change, type Transition, transitionAll } from '../ledger/items/transitions.js';
import { findJob, type Job } from '../ledger/jobs/jobs.js';
import type { Ledger } from '../ledger/ledger.js';
import { decisionsByItem, decisionsOf, type NewDecision, recordDecisions } from '../ledger/reviews/decisions.js';
import { addOpinions, type Opinion } from '../ledger/reviews/opinions.js';
import { claimsByItem, type ReviewClaim } from '../ledger/reviews/review-claims.js';
import type { Db } from '../ledger/tables.js';
import { advance } from './certify/advance.js';
import { CertificateRecords } from './certify/decision.js';
import { type Approval, atDeadline, type Refused, reopen, resolve, takeBack } from './effects.js';
import { bounded, describeAction, keyOf } from './history.js';

// The one path by which a waiting item is decided: singly or in a group, from a client or by signal, by an undo or by
// its deadline. An approval's value is checked first, since validators may be slow. The rest is one transaction, in
// which the decision becomes an opinion, the opinion resolves the item's review, and the item moves.

/** A reviewer's decision that is ready to be an opinion. */
type Checked = IdentifiedDecision &
  ({ action: 'approve'; checked: Approval | Refused } | { action: 'reject' | 'retry'; inGroup?: boolean });

/** What someone wants done to one item, which they saw at `revision`. */
export type Proposal = { seq: number } & (
  | Checked
  | (Omit<IdentifiedDecision, 'action'> & { action: 'undo'; ownOnly?: boolean })
  | (Omit<IdentifiedDecision, 'action'> & { action: 'reopen'; voidCertificate?: boolean })
  | { action: 'deadline' | 'cancelled'; revision: number }
);

/** Judges an approval by the task's code. */
export type ApprovalCheck = (job: Job, item: Item, decision: IdentifiedDecision) => Promise<Approval | Refused>;

interface Front {
  check: ApprovalCheck;
  /** Has a worker decide an approval that `check` lacks the code for. A client has this, and a workflow does not. */
  forward?(): Promise<DecisionOutcome>;
}

/** A reviewer's decision on one item, however it was sent. */
export async function decide(
  ledger: Ledger,
  job: Job,
  item: Item,
  decision: IdentifiedDecision,
  { check, forward }: Front,
): Promise<DecisionOutcome> {
  const known = duplicateOrStale(item, await decisionsOf(ledger.read, item), decision);
  // A client is told that its decision is stale. The sender of a signal can only read that on the record.
  if (known && (known.repeated || forward)) return known;

  const [{ action }, { seq }] = [decision, item];
  if (action !== 'approve') return commitOne(ledger, job, { ...decision, action, seq });
  const checked = known?.refusal ? { refusal: known.refusal } : await check(job, item, decision);
  if (forward && 'refusal' in checked && checked.refusal.code === 'no_task') return forward();
  return commitOne(ledger, job, { ...decision, action, seq, checked });
}

export async function commitOne(ledger: Ledger, job: Job, proposal: Proposal): Promise<DecisionOutcome> {
  return (await commitDecisions(ledger, job, [proposal]))[0] as DecisionOutcome;
}

/** The proposals are about different items, and each applies only if its item has not moved on. They commit together. */
export function commitDecisions(
  ledger: Ledger,
  { key, name }: Job,
  proposals: readonly Proposal[],
): Promise<DecisionOutcome[]> {
  return ledger.writeGrouped(commitTogether, { job: key, name, proposals });
}

interface Request {
  job: string;
  name: string;
  proposals: readonly Proposal[];
}

/** As many items as `transitionAll` takes. */
const MAX_TOGETHER = 500;

/** Requests that come together share their statements. Proposals about the same item take turns. */
async function commitTogether(db: Db, requests: Request[]): Promise<DecisionOutcome[][]> {
  const { job: key, name } = requests[0] as Request;
  const job = await findJob(db, { key });
  if (!job) throw new UsageError(`Job "${name}" has been purged.`);
  const outcomes: DecisionOutcome[] = [];
  const together = new Map<number, Proposal>();
  for (const proposal of requests.flatMap(({ proposals }) => proposals)) {
    if (together.has(proposal.seq) || together.size === MAX_TOGETHER) {
      outcomes.push(...(await applyAll(db, job, [...together.values()])));
      together.clear();
    }
    together.set(proposal.seq, proposal);
  }
  outcomes.push(...(await applyAll(db, job, [...together.values()])));
  return requests.map(({ proposals }) => outcomes.splice(0, proposals.length));
}

async function applyAll(db: Db, job: Job, proposals: readonly Proposal[]): Promise<DecisionOutcome[]> {
  const [{ key }, seqs] = [job, proposals.map(({ seq }) => seq)];
  const [items, records] = [await findItems(db, key, seqs), await decisionsByItem(db, key, seqs)];
  const grouped = proposals.flatMap((each) => ('inGroup' in each ? each.seq : []));
  const claims = await claimsByItem(db, key, grouped);
  const certified = await CertificateRecords.of(db, job, [...items.values()]);
  const commit: Commit = { db, job, claims, certified, toChange: [], toAttach: [], toRecord: [], opinions: [] };
  const outcomes: DecisionOutcome[] = [];
  for (const proposal of proposals)
    outcomes.push(await apply(commit, items.get(proposal.seq) as Item, records.get(proposal.seq) ?? [], proposal));
  await certified.save();
  await transitionAll(db, commit.toChange);
  for (const item of commit.toAttach) await attachWorkflow(db, job, item);
  await addOpinions(db, commit.opinions);
  await recordDecisions(db, commit.toRecord);
  for (const [number, changes] of groupBy(commit.toChange, ({ from }) => items.get(from.seq)?.certificate ?? null))
    if (number !== null && (await callsForStep(db, { job: key, number }, changes)))
      await advance(db, job, { job: key, number });
  return outcomes;
}

/** A step reads all of a certificate's values. A finished one needs none for changes that it has taken no account of. */
async function callsForStep(db: Db, key: CertificateKey, changes: readonly Transition[]): Promise<boolean> {
  return (
    changes.some(({ change }) => change.keepsCertificate) || (await findCertificate(db, key))?.state !== 'certified'
  );
}

/** What the proposals of one transaction share. Their changes and records are written together. */
interface Commit {
  db: Db;
  job: Job;
  /** Of the items that are decided as a group. */
  claims: Map<number, ReviewClaim>;
  certified: CertificateRecords;
  toChange: Transition[];
  /** The items that need a workflow of their own, as they are after their change. */
  toAttach: Item[];
  toRecord: NewDecision[];
  opinions: Opinion[];
}

async function apply(
  commit: Commit,
  item: Item,
  earlier: DecisionRecord[],
  proposal: Proposal,
): Promise<DecisionOutcome> {
  const known = duplicateOrStale(item, earlier, proposal);
  if (known?.repeated) return known;
  const effect = known?.refusal ? { refusal: known.refusal } : await effectOf(commit, item, earlier, proposal);
  const result = 'refusal' in effect ? { applied: false, ...effect } : { applied: true, ...findingsOf(proposal) };

  if ('by' in proposal && belongsOnRecord(proposal, effect)) {
    const { action, by, unproved, revision, decisionId, value, reason, hint } = proposal;
    const record = { action, by, unproved, revision, decisionId, value, reason, hint, ...result };
    commit.toRecord.push({ job: item.job, seq: item.seq, ordinal: earlier.length + 1, record });
  }
  if ('refusal' in effect) return outcomeOf(item, result);

  const change = 'by' in proposal ? await commit.certified.noteDecision(item, proposal, effect) : effect;
  const mayVoid = !('ownOnly' in proposal && proposal.ownOnly) || change.keepsCertificate;
  if (!mayVoid && (await voidedByChanging(commit.db, [item])).length > 0)
    throw new NotAllowed('A certificate now covers this result, so only a lead can take the decision back.');
  const operation = isOpinion(proposal) ? 'decide' : proposal.action;
  commit.toChange.push({ from: item, operation: `${operation}/${item.revision}`, change });
  const changed = { ...item, status: change.status, revision: item.revision + 1 };
  // The worker that serves an item started alone may run no lanes, so its retries need its own workflow back.
  if (item.alone && changed.status === 'in_review') commit.toAttach.push(changed);
  return outcomeOf(changed, result);
}

async function effectOf(
  commit: Commit,
  item: Item,
  earlier: DecisionRecord[],
  proposal: Proposal,
): Promise<Change | Refused> {
  switch (proposal.action) {
    case 'undo':
      return takeBack(commit.db, item, earlier, proposal);
    case 'reopen':
      return reopen(commit.db, item, proposal);
    case 'deadline':
      return atDeadline(commit.db, commit.job, item);
    case 'cancelled':
      return { status: 'cancelled', issues: item.issues };
    default:
      return giveOpinion(commit, item, proposal);
  }
}

function giveOpinion({ job, claims, opinions }: Commit, item: Item, decision: Checked): Change | Refused {
  const { action, by, revision } = decision;
  const checked = decision.action === 'approve' ? decision.checked : {};
  if ('refusal' in checked) return checked;
  const holder = claims.get(item.seq)?.by ?? by;
  if (holder !== by)
    return { refusal: { code: 'claimed', message: `${holder} had it open, so its group went without it.` } };

  const { answer, issues = [], taskVersion = item.taskVersion ?? undefined, partial, dispute } = checked as Approval;
  // Only a settled opinion of the whole answer can serve as the row's label.
  const value = partial || dispute ? undefined : (checked as Approval).value;
  const about = { job: item.job, seq: item.seq, review: item.review?.number as number, revision };
  opinions.push({ ...about, reviewer: by, action, value, answer, overrode: issues.length > 0, taskVersion });
  return resolve(job, item, decision, checked);
}

function isOpinion({ action }: Pick<Proposal, 'action'>): boolean {
  return action === 'approve' || action === 'reject' || action === 'retry';
}

/** What the record of an approval says about its value. */
function findingsOf(proposal: Proposal): Pick<DecisionRecord, 'value' | 'overrode' | 'changes' | 'disputes'> {
  if (proposal.action !== 'approve' || 'refusal' in proposal.checked) return {};
  const { answer, issues = [], changes = [], dispute } = proposal.checked;
  return {
    ...(answer !== undefined && { value: answer }),
    ...(issues.length > 0 && { overrode: bounded(issues) }),
    ...(changes.length > 0 && { changes }),
    ...(dispute && { disputes: true }),
  };
}

/**
 * A refused decision is recorded, since the sender of a signal has no other way to learn of it. A refused undo or
 * reopening is not, nor is a group's decision on an item that has changed since.
 */
function belongsOnRecord(proposal: Proposal, effect: Change | Refused): boolean {
  if (!('refusal' in effect)) return true;
  return isOpinion(proposal) && !('inGroup' in proposal && effect.refusal.code === 'stale');
}

/** The outcome of a proposal that can change nothing, because it was received before or the item has moved on. */
export function duplicateOrStale(
  item: Item,
  earlier: readonly DecisionRecord[],
  { action, revision, decisionId, key }: Pick<Proposal, 'action' | 'revision'> & { decisionId?: string; key?: string },
): DecisionOutcome | undefined {
  if (key !== undefined && key !== keyOf(item)) {
    const message = `This decision is about another item ${JSON.stringify(item.id)}: the job has been replaced by a new one of the same name.`;
    return outcomeOf(item, { applied: false, refusal: { code: 'stale', message } });
  }
  const first = earlier.find((record) => record.decisionId === decisionId);
  if (first) return { ...outcomeOf(item, first), repeated: true };
  if (appliesTo(item, action) && item.revision === revision) return undefined;
  if (action === 'reopen' && item.revision === revision) {
    const message = `Item ${JSON.stringify(item.id)} is ${item.status.replace('_', ' ')}. Only an accepted or defaulted result is reopened; a reviewer's decision is taken back.`;
    return outcomeOf(item, { applied: false, refusal: { code: 'stale', message } });
  }
  return outcomeOf(item, { applied: false, refusal: staleRefusal(item, revision, earlier) });
}

function appliesTo(item: Item, action: Proposal['action']): boolean {
  if (action === 'reopen') return canReopen(item);
  return action === 'undo' || (action === 'cancelled' ? isOpen(item) : item.status === 'in_review');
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
      ? `Item ${JSON.stringify(item.id)} is ${item.status}, not waiting for review`
      : `Item ${JSON.stringify(item.id)} has changed since you saw it, and is now ${item.status.replace('_', ' ')}`;
  if (!winner) return { code: 'stale', message: `${standing}.` };
  const { action, by, at } = winner;
  return { code: 'stale', message: `${standing}: ${describeAction(winner)} at ${at}.`, winner: { action, by, at } };
}
