import { randomUUID } from 'node:crypto';
import { UsageError } from '../core/errors.js';
import { decidedUnder, recordDecision } from '../ledger/decisions.js';
import { declined } from '../ledger/endings.js';
import { findItems, type Item, type Revision, transition } from '../ledger/items.js';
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
  const until = group.latest === undefined ? undefined : Date.parse(group.latest);
  if (Number.isNaN(until)) throw new UsageError('The "latest" of a group must be the time that its listing gave.');

  const seen = await waitingItems(read, job.key, { group, until });
  if (seen.some(({ audit }) => audit === 'waiting'))
    throw new UsageError('Audits are decided one at a time, as each decision counts towards the error rate.');
  return changeAll(backend, job, decisionId, seen, async (db, item) => {
    if (item.claim && item.claim.by !== by) return 'claimed';
    await transition(db, item, `decide/${item.revision}`, { ...declined(job, item, decision), owed: 'asleep' });
    await recordDecision(db, item, { ...decision, revision: item.revision, applied: true });
    return 'applied';
  });
}

export async function undoGroup(backend: Backend, job: Job, { of, by, reason }: GroupUndo): Promise<GroupOutcome> {
  const undo = { ...checkUndo(job, { by, reason }), decisionId: `undo/${of}` };
  const decided = await decidedUnder(backend.ledger.read, job.key, of);
  if (decided.length === 0) throw new UsageError(`Job "${job.name}" has no decision with the id "${of}".`);
  return changeAll(backend, job, undo.decisionId, decided, async (db, item) =>
    (await takeBack(db, job, item, undo, 'asleep')).applied ? 'applied' : 'refused',
  );
}

/** Offers `change` each item that still stands at the given revision, and counts what came of it, in earlier tries too. */
async function changeAll(
  backend: Backend,
  job: Job,
  decisionId: string,
  items: readonly Revision[],
  change: (db: Db, item: Item) => Promise<keyof GroupOutcome>,
): Promise<GroupOutcome> {
  const done = new Set((await decidedUnder(backend.ledger.read, job.key, decisionId)).map(({ seq }) => seq));
  const outcome: GroupOutcome = { applied: done.size, refused: 0, claimed: 0 };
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
  // The decisions stand though Temporal is away. A worker sweeps up what is owed.
  await wakeNext(backend, job).catch(() => {});
  return outcome;
}
