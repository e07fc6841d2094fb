import { isDeepStrictEqual } from 'node:util';
import type { Status } from '../../../src/core/item.js';
import { agreesWithReviewers } from '../../decisions.js';
import type { Evidence, ItemRecord } from '../evidence.js';

const LEADS_TO = {
  approve: 'approved',
  reject: 'rejected',
  retry: 'pending',
  undo: 'in_review',
  reopen: 'in_review',
} as const;

export function* decisionsApplyOnce({ items, sent }: Evidence): Generator<string> {
  for (const item of items) {
    const sentToIt = sent.filter(({ id }) => id === item.id);
    yield* agreesWithReviewers(item, sentToIt);
    yield* followsFromDecisions(item);
  }
}

/** Plays the applied decisions through. Every change of an item adds one to its revision, so none can hide. */
function* followsFromDecisions(item: ItemRecord): Generator<string> {
  const applied = item.decisions.filter((decision) => decision.applied);
  let status: Status = 'pending';
  let revision = 1;
  for (const { action, decisionId, revision: seen } of applied) {
    // An undo may come before the round that a retry opened has ended. Any other decision comes after.
    if (status === 'pending' && action !== 'undo') [status, revision] = ['in_review', revision + 1];
    if (seen !== revision || (status === 'in_review') === (action === 'undo'))
      yield `Item ${item.id}: ${decisionId} is about revision ${seen}, and was applied when the item was ${status} at ${revision}.`;
    [status, revision] = [LEADS_TO[action], revision + 1];
  }
  if (status === 'pending' && item.status !== 'approved' && item.status !== 'rejected' && item.status !== 'pending')
    [status, revision] = [item.status, revision + 1];

  const last = applied.at(-1);
  if (item.status !== status || item.revision !== revision)
    yield `Item ${item.id} is ${item.status} at revision ${item.revision}; its decisions leave it ${status} at ${revision}.`;
  else if (status === 'approved' && (item.decidedBy !== last?.by || !isDeepStrictEqual(item.value, last.value)))
    yield `Item ${item.id} does not have the value and the reviewer of the approval that stands.`;
}
