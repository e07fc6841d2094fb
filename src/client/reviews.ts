import type { ItemFilters, ItemPage, ItemQuery } from '../core/browsing.js';
import { changesBetween } from '../core/changes.js';
import type { Decision, DecisionOutcome, DecisionSummary, DraftCheck } from '../core/decision.js';
import { type FileRef, fileOf } from '../core/item.js';
import type { Json } from '../core/json.js';
import type {
  ClaimOptions,
  GroupDecision,
  GroupKey,
  GroupOutcome,
  GroupUndo,
  Reopening,
  SeenGroup,
  Undo,
  ViewOptions,
} from '../core/review-api.js';
import type { Word } from '../core/unread.js';
import type { ItemDetail, ReviewGroup, WaitingItem } from '../core/views.js';
import { isolated } from '../documents/readers/isolated.js';
import type { Backend } from '../jobs/backend.js';
import { refuseForSession } from '../jobs/operations.js';
import { withWorkflowIds } from '../jobs/report/detail.js';
import { wordsOnPages } from '../jobs/report/evidence.js';
import { checkDecision, sendDecision, thenSignal } from '../jobs/review/send.js';
import { readFile, readInput } from '../ledger/items/inputs.js';
import { type Item, requireItem } from '../ledger/items/items.js';
import { rulesAndReviewers } from '../ledger/items/tallies.js';
import { type Job, requireJob } from '../ledger/jobs/jobs.js';
import type { DecisionFilter } from '../ledger/reviews/decisions.js';
import { claimOf, claimReview, claimsByItem, isAnotherAtWork, releaseClaims } from '../ledger/reviews/review-claims.js';
import { firstFreeItem, waitingGroups, waitingItems } from '../ledger/reviews/waiting.js';
import type { Db } from '../ledger/tables.js';
import { readAnswer } from '../review/certify/answer.js';
import { faultsOf } from '../review/certify/approval.js';
import { waitingRowOf } from '../review/certify/hold.js';
import { type ApprovalCheck, commitOne } from '../review/decide.js';
import { decideGroup, summarizeDecisions, undoGroup } from '../review/groups.js';
import { type Invitations, invitationsOf } from '../review/invitations.js';
import type { TaskRef } from '../task/load.js';
import { detailView, showsFiles, waitingView } from './reviewers-view.js';

/** All that the review page does. An unknown job or item, or a malformed decision, is a `UsageError`. */
export interface Reviews extends Invitations {
  /** One page of the job's items, whatever their status. */
  browse(job: string, query?: ItemQuery): Promise<ItemPage>;
  /** The rules and reviewers that `browse` can filter by. */
  filters(job: string): Promise<ItemFilters>;
  /** As `client.show`, but as a reviewer sees it: without the columns of `review.hide`. */
  item(job: string, id: string, options?: ViewOptions): Promise<ItemDetail>;
  /** The items that wait, in the order that they joined the job. `after` is the id of the last item of the page before. */
  list(
    job: string,
    options?: ViewOptions & { group?: GroupKey; after?: string; limit?: number },
  ): Promise<WaitingItem[]>;
  /** The items that wait by rule and field, largest group first. */
  groups(job: string): Promise<ReviewGroup[]>;
  /**
   * Claims the next item that nobody else holds. It lets go of `after`, starts past it, and wraps around. It starts no
   * workflow, unless `workflowIds` is true.
   */
  next(job: string, options: ClaimOptions & { group?: GroupKey; after?: string }): Promise<ItemDetail | null>;
  /** Claims a waiting item unless someone else holds it. The result's `claim` says who does. */
  claim(job: string, id: string, options: ClaimOptions): Promise<ItemDetail>;
  release(job: string, id: string, options: { by: string }): Promise<void>;
  /** Judges a value as an approval would, and records nothing. Without `task` it loads the file that the job remembers. */
  check(job: string, id: string, value: Json, options?: { task?: TaskRef }): Promise<DraftCheck>;
  /** Resolves once the decision is applied or refused. An approval needs a running worker, to check its value. */
  decide(job: string, id: string, decision: Decision): Promise<DecisionOutcome>;
  /** Rejects or retries every item of a group, apart from those that others have claimed. Retries wait for a worker. */
  decideGroup(job: string, group: SeenGroup, decision: GroupDecision): Promise<GroupOutcome>;
  /** Takes the last decision back, and the item waits again. `revision` is the one that the decision made. */
  undo(job: string, id: string, options: Undo): Promise<DecisionOutcome>;
  /** Opens a review for an accepted or defaulted result, so that a decision can correct it. */
  reopen(job: string, id: string, options: Reopening): Promise<DecisionOutcome>;
  /** The latest decisions, newest first, with where their items stand now. */
  decisions(job: string, filter?: DecisionFilter): Promise<DecisionSummary[]>;
  /** Takes a decision back by its id, for each of its items that has not changed since. It is safe to repeat. */
  undoGroup(job: string, options: GroupUndo): Promise<GroupOutcome>;
  /** The image or PDF of an item, if it has one. */
  file(job: string, id: string): Promise<(FileRef & { data: Uint8Array }) | null>;
  /** A page of the item's PDF as a PNG, from 1. Null if there is no such page. */
  page(job: string, id: string, page: number): Promise<Uint8Array | null>;
  /** The words that have been read on a page of the item's PDF or image, with their boxes. */
  words(job: string, id: string, page: number): Promise<Word[]>;
}

const CLAIM_MS = 5 * 60_000;

export function reviewsOf(backend: Backend, checkApproval?: ApprovalCheck): Reviews {
  const { ledger } = backend;
  const { read } = ledger;
  // A claim is only advice to other reviewers.
  const writeClaims = <T>(job: Job, work: (db: Db) => Promise<T>): Promise<T> =>
    ledger.write(work, job.key, { expendable: true });

  const calls: Reviews = {
    ...invitationsOf(ledger),

    async browse(name, query = {}) {
      return (await import('../review/browse.js')).browse(ledger, await requireJob(read, name), query);
    },

    filters: async (name) => rulesAndReviewers(read, (await requireJob(read, name)).key),

    async item(name, id, options) {
      const job = await requireJob(read, name);
      return detailView(backend, job, await requireItem(read, job, id), options);
    },

    async list(name, { group, after, limit, ...view } = {}) {
      const job = await requireJob(read, name);
      const last = after === undefined ? undefined : await requireItem(read, job, after);
      const items = await waitingItems(read, job.key, { group, limit, after: last?.seq });
      const shown = await withWorkflowIds(backend, job, items, view);
      const claims = await claimsByItem(
        read,
        job.key,
        items.map(({ seq }) => seq),
      );
      return shown.map((item) => waitingView(job, item, claims.get(item.seq)));
    },

    async groups(name) {
      const groups = await waitingGroups(read, (await requireJob(read, name)).key);
      return groups.map((group) => ({ ...group, latest: new Date(group.latest).toISOString() }));
    },

    async next(name, { group, after, ...claim }) {
      const job = await requireJob(read, name);
      const by = reviewer(claim);
      const item = await writeClaims(job, async (db) => {
        const last = after === undefined ? undefined : await release(db, job, after, by);
        const search = async (fitOnly: boolean): Promise<Item | undefined> =>
          (await firstFreeItem(db, job.key, by, { group, fitOnly, after: last?.seq })) ??
          (last && firstFreeItem(db, job.key, by, { group, fitOnly }));
        // What someone has seen already is checked by another person, unless they work alone.
        const found =
          (await search(true)) ?? ((await isAnotherAtWork(db, job.key, by)) ? undefined : await search(false));
        return found && take(db, found, by, claim);
      });
      return item ? detailView(backend, job, item, { workflowIds: claim.workflowIds ?? false }) : null;
    },

    async claim(name, id, options) {
      const job = await requireJob(read, name);
      const by = reviewer(options);
      const item = await writeClaims(job, async (db) => {
        const found = await requireItem(db, job, id);
        const holder = (await claimOf(db, found))?.by ?? by;
        return holder === by ? take(db, found, by, options) : found;
      });
      return detailView(backend, job, item, options);
    },

    async release(name, id, options) {
      const job = await requireJob(read, name);
      await writeClaims(job, (db) => release(db, job, id, reviewer(options)));
    },

    async check(name, id, value, { task } = {}) {
      const job = await requireJob(read, name);
      const item = await requireItem(read, job, id);
      const [{ taskOf }, { checkValue }] = await Promise.all([
        import('../jobs/setup.js'),
        import('../jobs/calls/check-value.js'),
      ]);
      const about = { ledger, job, item, task: (await taskOf(job, task)).task };
      const waiting = (await waitingRowOf(read, item))?.waiting;
      if (waiting) {
        const reading = readAnswer(job.spec, waiting, value);
        return faultsOf(waiting, reading, await checkValue(about, reading.answer, { mayCall: false }));
      }
      const { value: stored, ...check } = await checkValue(about, value, { mayCall: false });
      const rewrites = changesBetween(value, stored);
      return rewrites.length > 0 ? { ...check, rewrites } : check;
    },

    decide: async (name, id, decision) =>
      sendDecision(backend, await requireJob(read, name), id, decision, checkApproval),

    async decideGroup(name, group, decision) {
      const job = await requireJob(read, name);
      return thenSignal(backend, job, decideGroup(ledger, job, group, checkDecision(decision)));
    },

    async undo(name, id, options) {
      const job = await requireJob(read, name);
      const undo = checkUndo(job, options);
      const { seq, revision } = await requireItem(read, job, id);
      return thenSignal(backend, job, commitOne(ledger, job, { revision, ...undo, action: 'undo', seq }));
    },

    async reopen(name, id, { voidCertificate, ...options }) {
      const job = await requireJob(read, name);
      refuseForSession(job, 'reopen a result');
      const asked = { ...checkDecision({ ...options, action: 'reject', hint: undefined }), voidCertificate };
      const { seq, revision } = await requireItem(read, job, id);
      return thenSignal(backend, job, commitOne(ledger, job, { revision, ...asked, action: 'reopen', seq }));
    },

    decisions: async (name, filter = {}) => summarizeDecisions(read, await requireJob(read, name), filter),

    async undoGroup(name, { of, ...options }) {
      const job = await requireJob(read, name);
      return thenSignal(backend, job, undoGroup(ledger, job, { ...checkUndo(job, options), of }));
    },

    async file(name, id) {
      const job = await requireJob(read, name);
      if (!showsFiles(job)) return null;
      const file = fileOf(await readInput(read, await requireItem(read, job, id)));
      const data = file && (await readFile(read, job.key, file.sha256));
      return file && data ? { ...file, data } : null;
    },

    async page(name, id, page) {
      const file = await calls.file(name, id);
      return file?.mediaType === 'application/pdf' ? isolated('picture', Buffer.from(file.data), page) : null;
    },

    async words(name, id, page) {
      const job = await requireJob(read, name);
      if (!showsFiles(job)) return [];
      const input = await readInput(read, await requireItem(read, job, id));
      const file = fileOf(input);
      return (file && (await wordsOnPages(read, job.key, file, input, [page])).get(page)) ?? [];
    },
  };
  return calls;
}

function checkUndo(job: Job, sent: Undo): Undo & { decisionId: string } {
  refuseForSession(job, 'take a decision back');
  return { ...checkDecision({ ...sent, action: 'reject', hint: undefined }), ownOnly: sent.ownOnly };
}

async function take(db: Db, item: Item, by: string, { forMs }: ClaimOptions): Promise<Item> {
  if (item.status === 'in_review' && item.review)
    await claimReview(db, item, item.review.number, { by, until: Date.now() + (forMs ?? CLAIM_MS) });
  return item;
}

async function release(db: Db, job: Job, id: string, by: string): Promise<Item> {
  const item = await requireItem(db, job, id);
  await releaseClaims(db, job.key, [item.seq], by);
  return item;
}

/** The name as a decision would carry it. */
function reviewer({ by }: { by: string }): string {
  return checkDecision({ action: 'reject', by }).by;
}
