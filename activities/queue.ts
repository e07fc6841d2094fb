import { getClient } from '@temporalio/activity';
import type { Item } from '../src/ledger/items.js';
import type { Job } from '../src/ledger/jobs.js';
import { countWaiting } from '../src/ledger/reviews.js';
import type { Db } from '../src/ledger/tables.js';
import { queueWorkflowId } from '../src/protocol/ids.js';
import { enqueueSignal, type QueueEvents, type QueueInput, resolvedSignal } from '../src/protocol/workflows.js';

type Change = Pick<Item, 'id' | 'revision' | 'status'>;

/**
 * Tells review queues of arrivals and departures. A signal for each would fight for the queue's lock and keep its own
 * tasks from starting, so a queue is sent one signal at a time, with all that came up during the one before.
 */
export class QueueSignals {
  readonly #lines = new Map<string, { changes: Change[]; sent: Promise<void> }>();

  constructor(private readonly db: Db) {}

  tell(job: Job, change: Change): Promise<void> {
    const before = this.#lines.get(job.key);
    if (before?.changes.length) {
      before.changes.push(change);
      return before.sent;
    }
    const changes = [change];
    const sent = Promise.allSettled([before?.sent])
      .then(() => this.#send(job, changes.splice(0)))
      .finally(() => this.#lines.get(job.key)?.sent === sent && this.#lines.delete(job.key));
    this.#lines.set(job.key, { changes, sent });
    return sent;
  }

  async #send(job: Job, changes: Change[]): Promise<void> {
    const common = {
      waiting: await countWaiting(this.db, job.key),
      at: Date.now(),
      notifyEveryMs: job.spec.review.notifyEveryMs,
    };
    const input: QueueInput = { job: job.key };
    for (const signal of [enqueueSignal, resolvedSignal]) {
      const events = changes
        .filter(({ status }) => (status === 'in_review') === (signal === enqueueSignal))
        .map(({ id, revision }) => ({ id, revision, ...common }));
      if (events.length === 0) continue;
      await getClient().workflow.signalWithStart('reviewQueue', {
        workflowId: queueWorkflowId(job),
        taskQueue: job.reviewQueue,
        args: [input],
        signal,
        signalArgs: events as QueueEvents,
      });
    }
  }
}
