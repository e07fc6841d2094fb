import type { Worker } from '@temporalio/worker';

/** The SDK's handle on the thread. It does not export the type. */
type WorkflowCreator = Awaited<ReturnType<(typeof Worker)['createWorkflowCreator']>>;

/**
 * The thread in which the workflows of all task queues run. Left alone, the SDK would start one for each queue, and so
 * for each job, at half a second of CPU and tens of megabytes.
 */
export class WorkflowThread {
  #creator: Promise<WorkflowCreator> | undefined;

  /** The thread for one Temporal worker, whose shutdown leaves it running. The first to ask starts it. */
  async share(start: () => Promise<WorkflowCreator>): Promise<WorkflowCreator> {
    this.#creator ??= start().catch((error) => {
      this.#creator = undefined;
      throw error;
    });
    const creator = await this.#creator;
    return { createWorkflow: (options) => creator.createWorkflow(options), destroy: async () => {} };
  }

  /** For when all its workers have stopped. */
  async close(): Promise<void> {
    const creator = await this.#creator?.catch(() => undefined);
    await creator?.destroy();
  }
}
