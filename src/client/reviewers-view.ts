// An item as a reviewer may see it: without the hidden columns. A blind check gains its choices.

import type { ReviewReason } from '../core/review.js';
import type { ViewOptions } from '../core/review-api.js';
import type { ItemDetail, WaitingItem } from '../core/views.js';
import type { Backend } from '../jobs/backend.js';
import { claimView, showItem } from '../jobs/report/detail.js';
import type { Item } from '../ledger/items/items.js';
import type { Job } from '../ledger/jobs/jobs.js';
import type { ReviewClaim } from '../ledger/reviews/review-claims.js';
import { hidesColumns, visibleDetail, visibleRow, visibleWaiting } from '../review/hide.js';
import { keyOf } from '../review/history.js';

let choices: Promise<typeof import('../review/certify/choices.js')> | undefined;

export async function detailView(backend: Backend, job: Job, item: Item, options?: ViewOptions): Promise<ItemDetail> {
  const detail = await showItem(backend, job, item, options);
  if (detail.review?.blind.length && detail.review.candidates.length === 0) {
    choices ??= import('../review/certify/choices.js');
    detail.choices = await (await choices).choicesFor(backend.ledger.read, job, detail);
  }
  return hidesColumns(job) ? visibleDetail(job, detail) : detail;
}

export function showsFiles(job: Job): boolean {
  return 'file' in visibleRow(job, { file: null });
}

export function waitingView(job: Job, item: Item, claim: ReviewClaim | undefined): WaitingItem {
  const { id, revision, workflowId, issues, updatedAt } = item;
  const reason = item.review?.reason as ReviewReason;
  const since = new Date(updatedAt).toISOString();
  const waiting: WaitingItem = {
    id,
    key: keyOf(item),
    status: 'in_review',
    revision,
    workflowId,
    issues,
    review: { reason },
    audit: reason === 'audit',
    session: job.spec.policy.session === true,
    claim: claimView(claim),
    since,
  };
  return hidesColumns(job) ? visibleWaiting(waiting) : waiting;
}
