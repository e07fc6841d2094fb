// Most system tests start a worker of their own, and its workflow thread costs more than the rest of a small job.
// So a worker that closes leaves its thread to the next one. No two workers ever have the same thread at once.
import { onTestFinished } from 'vitest';
import { WorkflowThread } from '../../worker/workflow-thread.js';

const { share } = WorkflowThread.prototype;
const idle = [];

function shareWarm(start) {
  return share.call(this, async () => {
    const creator = idle.pop() ?? (await start());
    return { createWorkflow: (options) => creator.createWorkflow(options), destroy: async () => idle.push(creator) };
  });
}

export function keepThreadsWarm() {
  WorkflowThread.prototype.share = shareWarm;
}

/** For a test of the thread itself: its workers start and end their own. */
export function ownThreads() {
  WorkflowThread.prototype.share = share;
  onTestFinished(keepThreadsWarm);
}
