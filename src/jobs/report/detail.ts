import { UsageError } from '../../core/errors.js';
import { type Evidence, hasValue, NO_ITEM_USAGE } from '../../core/item.js';
import { formatPath } from '../../core/json.js';
import type { Review } from '../../core/review.js';
import type { ViewOptions } from '../../core/review-api.js';
import type { Issue } from '../../core/verdict.js';
import type { Claim, ItemDetail } from '../../core/views.js';
import { attemptCallKey, attemptsOf, totalsOf } from '../../ledger/calls/attempts.js';
import { askedByItem } from '../../ledger/calls/calls.js';
import { promptsOf } from '../../ledger/calls/prompts.js';
import { certifiedIn } from '../../ledger/certificates/certificates.js';
import { readInput } from '../../ledger/items/inputs.js';
import type { Item } from '../../ledger/items/items.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { decisionsOf } from '../../ledger/reviews/decisions.js';
import { claimOf, type ReviewClaim } from '../../ledger/reviews/review-claims.js';
import { auditAmong, reviewsOf, type StoredReview } from '../../ledger/reviews/reviews.js';
import { deadlineOf } from '../../ledger/reviews/waiting.js';
import type { Db } from '../../ledger/tables.js';
import { asItsCheckerSees } from '../../review/certify/blind.js';
import { waitingRowOf } from '../../review/certify/hold.js';
import { causeOf, draftOf, keyOf, reviewFactsOf } from '../../review/history.js';
import type { Backend } from '../backend.js';
import { startWorkflows } from '../outbox.js';
import { evidenceOf, hasEvidence } from './evidence.js';
import { attemptView, callView, resultOf } from './results.js';

export async function showItem(backend: Backend, job: Job, item: Item, options?: ViewOptions): Promise<ItemDetail> {
  const [shown = item] = await withWorkflowIds(backend, job, [item], options);
  return detailOf(backend.ledger.read, job, shown);
}

/** Adds what was sent to the attempts. Reviewers are not shown it, as it may hold columns that are hidden from them. */
export async function withPrompts(db: Db, item: Item, detail: ItemDetail): Promise<ItemDetail> {
  const prompts = await promptsOf(db, item);
  const history = detail.history.map((view) => {
    const prompt = prompts.get(attemptCallKey({ round: view.round, number: view.attempt }));
    return prompt ? { ...view, prompt } : view;
  });
  return { ...detail, history };
}

/** The ledger can be read while Temporal cannot be reached. Items that have no workflow then stay without one. */
export async function withWorkflowIds(
  backend: Backend,
  job: Job,
  items: Item[],
  { workflowIds = true }: ViewOptions = {},
): Promise<Item[]> {
  if (!workflowIds) return items;
  return startWorkflows(backend, job, items).catch((error) =>
    error instanceof UsageError ? items : Promise.reject(error),
  );
}

/** An issue's own places stand in for those of the value that it is about. */
function withPlacesOf(issues: readonly Issue[], spans: Evidence[]): Evidence[] {
  const places = issues.flatMap(({ places = [] }) => places as Evidence[]);
  const paths = new Set(places.map(({ path }) => formatPath(path)));
  return [...places, ...spans.filter(({ path }) => !paths.has(formatPath(path)))];
}

async function detailOf(db: Db, job: Job, item: Item): Promise<ItemDetail> {
  const input = await readInput(db, item);
  const row = await waitingRowOf(db, item);
  // A certificate's checker is shown no calls. Only the evidence of a split document needs the attempts.
  const attempts = row && !job.spec.splits ? [] : await attemptsOf(db, item);
  const calls = row ? [] : ((await askedByItem(db, job.key, [item.seq])).get(item.seq) ?? []);
  const decisions = await decisionsOf(db, item);
  const draft = row ? { value: row.waiting.answer, issues: [] } : draftOf(item, attempts, decisions);
  const spans = await evidenceOf(db, job, item.value ?? draft?.value ?? null, input, attempts);
  const deadline = deadlineOf(job, item);
  const reviews = await reviewsOf(db, item);
  const open = item.status === 'in_review' ? reviews.find(({ outcome }) => outcome === null) : undefined;
  const { revision, workflowId, round, hint } = item;
  const detail: ItemDetail = {
    job: job.name,
    ...resultOf(
      item,
      hasValue(item.status) ? await certifiedIn(db, job.key) : new Map(),
      row ? { attempts: 0, ...NO_ITEM_USAGE, costUsd: null } : await totalsOf(db, item),
      reviewFactsOf(job, item, attempts, decisions),
      hasEvidence(item) ? spans : [],
    ),
    key: keyOf(item),
    revision,
    cause: causeOf(item, decisions),
    workflowId,
    round,
    input,
    schema: structuredClone(job.spec.schema),
    draft,
    spans: withPlacesOf(item.issues, spans),
    history: attempts.map(attemptView),
    calls: calls.map(callView),
    decisions,
    hint,
    review: open ? reviewView(open) : null,
    audit: auditAmong(reviews),
    claim: claimView(await claimOf(db, item)),
    deadline: deadline === null ? null : new Date(deadline).toISOString(),
    session: job.spec.policy.session === true,
    simulated: job.simulated,
  };
  return row ? asItsCheckerSees(job.spec, detail, row) : detail;
}

function reviewView({ reason, paths, blind, candidates }: StoredReview): Review {
  return { reason, paths, blind, candidates };
}

export function claimView(claim: ReviewClaim | undefined): Claim | null {
  return claim ? { by: claim.by, until: new Date(claim.until).toISOString() } : null;
}
