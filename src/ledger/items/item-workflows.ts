import { sql } from 'kysely';
import { itemWorkflowId } from '../../protocol/ids.js';
import type { Job } from '../jobs/jobs.js';
import { post } from '../jobs/outbox.js';
import type { Db } from '../tables.js';
import { atRevision, type Item, type Revision } from './items.js';
import { exists, type Items } from './selection.js';

// An item has a workflow of its own only if it was started alone, or if its `workflowId` has been handed out.

/** Gives a waiting item a workflow, unless it has one. The outbox starts it. */
export async function attachWorkflow(db: Db, job: Job, item: Revision): Promise<void> {
  const attached = { has_workflow: 1, workflow_id: itemWorkflowId(job, item.seq) } as const;
  const update = atRevision(db, item).where('has_workflow', '=', 0).set(attached);
  if ((await update.executeTakeFirstOrThrow()).numUpdatedRows > 0n) await post(db, 'workflow', [item]);
}

/** Notes that the item's workflow ends. Its id stays on record. */
export async function detachWorkflow(db: Db, item: Item): Promise<void> {
  await atRevision(db, item).set({ has_workflow: 0 }).execute();
}

export function hasItemWorkflows(db: Db, jobKey: string): Promise<boolean> {
  return exists(withWorkflow(db, jobKey));
}

/** The items whose own workflows are asking the model, or would be but for a pause. */
export function runningAlone(db: Db, jobKey: string, limit?: number): Promise<Revision[]> {
  const running = withWorkflow(db, jobKey).where('status', '=', 'pending').where('alone', '=', 1);
  const query = running.select(['job', 'seq', 'revision']);
  return (limit === undefined ? query : query.limit(limit)).execute();
}

/** The items whose own workflows should have ended their wait for review by now. */
export async function overdueAlone(db: Db, { key, spec }: Job): Promise<Revision[]> {
  if (spec.review.deadlineMs === null) return [];
  return withWorkflow(db, key)
    .where('status', '=', 'in_review')
    .where('review_reason', '!=', 'certificate')
    .where('updated_at', '<=', Date.now() - spec.review.deadlineMs)
    .select(['job', 'seq', 'revision'])
    .execute();
}

function withWorkflow(db: Db, jobKey: string): Items {
  // SQLite uses a partial index only if a query repeats its condition literally.
  return db.selectFrom('items').where('job', '=', jobKey).where(sql<boolean>`has_workflow = 1`);
}
