import { fileOf } from '../core/item.js';
import { type Item, readFile, readInput, requireItem } from '../ledger/items.js';
import { type Job, requireJob } from '../ledger/jobs.js';
import { setClaim, waitingGroups, waitingItems } from '../ledger/reviews.js';
import type { Db } from '../ledger/tables.js';
import type { Backend } from './backend.js';
import { checkDecision, decide, decideGroup, undo } from './decide.js';
import { claimOf, detailOf } from './detail.js';
import type { ClaimOptions, Reviews } from './review-api.js';
import type { WaitingItem } from './views.js';

const CLAIM_MS = 5 * 60_000;

export function reviewsOf(backend: Backend): Reviews {
  const { ledger } = backend;
  const { read } = ledger;

  return {
    async list(name, { group, after, limit } = {}) {
      const job = await requireJob(read, name);
      const last = after === undefined ? undefined : await requireItem(read, job, after);
      return (await waitingItems(read, job.key, { group, limit, after: last?.seq })).map(waitingView);
    },

    groups: async (name) => waitingGroups(read, (await requireJob(read, name)).key),

    async next(name, { group, after, ...claim }) {
      const job = await requireJob(read, name);
      const by = reviewer(claim);
      const item = await ledger.write(async (db) => {
        const last = after === undefined ? undefined : await release(db, job, after, by);
        const filter = { group, freeFor: by, limit: 1 };
        let [found] = await waitingItems(db, job.key, { ...filter, after: last?.seq });
        if (!found && last) [found] = await waitingItems(db, job.key, filter);
        return found && take(db, found, claim);
      });
      return item ? detailOf(read, job, item) : null;
    },

    async claim(name, id, options) {
      const job = await requireJob(read, name);
      return detailOf(read, job, await ledger.write(async (db) => take(db, await requireItem(db, job, id), options)));
    },

    async release(name, id, options) {
      const job = await requireJob(read, name);
      await ledger.write((db) => release(db, job, id, reviewer(options)));
    },

    decide: async (name, id, decision) => decide(backend, await requireJob(read, name), id, decision),

    decideGroup: async (name, group, decision) => decideGroup(backend, await requireJob(read, name), group, decision),

    undo: async (name, id, options) => undo(backend, await requireJob(read, name), id, options),

    async file(name, id) {
      const job = await requireJob(read, name);
      const file = fileOf(await readInput(read, await requireItem(read, job, id)));
      const data = file && (await readFile(read, job.key, file.sha256));
      return file && data ? { ...file, data } : null;
    },
  };
}

async function take(db: Db, item: Item, options: ClaimOptions): Promise<Item> {
  const by = reviewer(options);
  if (item.status !== 'in_review' || (item.claim && item.claim.by !== by)) return item;
  const claim = { by, until: Date.now() + (options.forMs ?? CLAIM_MS) };
  await setClaim(db, item, claim);
  return { ...item, claim };
}

async function release(db: Db, job: Job, id: string, by: string): Promise<Item> {
  const item = await requireItem(db, job, id);
  if (item.claim?.by === by) await setClaim(db, item, null);
  return item;
}

/** The name as a decision would carry it. */
function reviewer({ by }: { by: string }): string {
  return checkDecision({ action: 'reject', by }).by;
}

function waitingView(item: Item): WaitingItem {
  const { id, revision, workflowId, issues, audit, updatedAt } = item;
  const since = new Date(updatedAt).toISOString();
  return {
    id,
    status: 'in_review',
    revision,
    workflowId,
    issues,
    audit: audit === 'waiting',
    claim: claimOf(item),
    since,
  };
}
