import { randomUUID } from 'node:crypto';
import type { DecisionRecord, Refusal } from '../core/decision.js';
import { UsageError } from '../core/errors.js';
import { recordDecision, recordsUnder } from '../ledger/decisions.js';
import { declined } from '../ledger/endings.js';
import { findItems, type Item, type ItemKey, type Revision, transition } from '../ledger/items.js';
import type { Job } from '../ledger/jobs.js';
import { waitingItems } from '../ledger/reviews.js';
import type { Db } from '../ledger/tables.js';
import type { Backend } from './backend.js';
import { checkDecision, checkUndo, takeBack } from './decide.js';
import { wakeNext } from './owed.js';
import type { GroupDecision, GroupOutcome, GroupUndo, SeenGroup } from './review-api.js';

// These need no validator, so they start in the ledger. That takes seconds, where a call to each workflow takes minutes.

/** Few enough that other reviewers hardly wait for the ledger. */
const ITEMS_A_COMMIT = 100;

export async function decideGroup(
  backend: Backend,
  job: Job,
  group: SeenGroup,
  sent: GroupDecision,
): Promise<GroupOutcome> {
  const { read } = backend.ledger;
  const { action, by, reason, hint, decisionId = randomUUID() } = checkDecision(sent);
  if (action === 'approve')
    throw new UsageError('A group can be retried or rejected. Values are approved one at a time.');
  const decision = { action, by, reason, hint, decisionId };
  const earlier = await recordsUnder(read, job.key, decisionId);
  // A repeat finishes a decision that was cut short, and takes in nothing that has arrived since.
  const latest = group.latest ?? earlier[0]?.at;
  const until = latest === undefined ? undefined : Date.parse(latest);
  if (Number.isNaN(until)) throw new UsageError('The "latest" of a group must be the time that its listing gave.');

  const seen = await waitingItems(read, job.key, { group, until });
  if (seen.some(({ audit }) => audit === 'waiting'))
    throw new UsageError('Audits are decided one at a time, as each decision counts towards the error rate.');
  return changeAll(backend, job, earlier, seen, async (db, item) => {
    const { claim, revision } = item;
    if (claim && claim.by !== by) {
      const refusal: Refusal = { code: 'claimed', message: `${claim.by} had it open, so its group went without it.` };
      await recordDecision(db, item, { ...decision, revision, applied: false, refusal });
      return 'claimed';
    }
    await transition(db, item, `decide/${revision}`, { ...declined(job, item, decision), owed: 'asleep' });
    await recordDecision(db, item, { ...decision, revision, applied: true });
    return 'applied';
  });
}

export async function undoGroup(backend: Backend, job: Job, { of, by, reason }: GroupUndo): Promise<GroupOutcome> {
  const undo = { ...checkUndo(job, { by, reason }), decisionId: `undo/${of}` };
  const { read } = backend.ledger;
  const records = await recordsUnder(read, job.key, of);
  if (records.length === 0) throw new UsageError(`Job "${job.name}" has no decision with the id "${of}".`);
  const decided = records.flatMap(({ applied, job, seq, revision }) =>
    applied ? { job, seq, revision: revision + 1 } : [],
  );
  return changeAll(backend, job, await recordsUnder(read, job.key, undo.decisionId), decided, async (db, item) =>
    (await takeBack(db, job, item, undo, 'asleep')).applied ? 'applied' : 'refused',
  );
}

/** Offers `change` each item that still stands at the given revision, and counts what came of it, in earlier tries too. */
async function changeAll(
  backend: Backend,
  job: Job,
  earlier: readonly (ItemKey & DecisionRecord)[],
  items: readonly Revision[],
  change: (db: Db, item: Item) => Promise<keyof GroupOutcome>,
): Promise<GroupOutcome> {
  const outcome: GroupOutcome = { applied: 0, refused: 0, claimed: 0 };
  for (const { applied } of earlier) outcome[applied ? 'applied' : 'claimed']++;
  const done = new Set(earlier.map(({ seq }) => seq));
  for (const rest = items.filter(({ seq }) => !done.has(seq)); rest.length > 0; ) {
    const page = rest.splice(0, ITEMS_A_COMMIT);
    const seqs = page.map(({ seq }) => seq);
    const fates = await backend.ledger.write(async (db) => {
      const standing = await findItems(db, job.key, seqs);
      const fates: (keyof GroupOutcome)[] = [];
      for (const { seq, revision } of page) {
        const item = standing.get(seq);
        fates.push(item?.revision === revision ? await change(db, item) : 'refused');
      }
      return fates;
    });
    for (const fate of fates) outcome[fate]++;
  }
  await wakeNext(backend, job);
  return outcome;
}
