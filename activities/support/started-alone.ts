import { ApplicationFailure } from '@temporalio/activity';
import { findJob } from '../../src/ledger/jobs.js';
import type { LoadedTask } from '../../src/task/load.js';
import type { Runtime } from '../runtime/runtime.js';

/** A worker that serves reviews has a session from the file that its job remembers, and may be given its next turn. */
export async function findTask({ tasks, ledger }: Runtime, name: string): Promise<LoadedTask | undefined> {
  const given = tasks.named(name);
  const job = given ? undefined : await findJob(ledger.read, { name });
  return job?.spec.policy.session ? { task: await tasks.current(job), path: job.taskPath } : given;
}

/** Fails the workflow that a user started with wrong arguments. */
export function usageFailure(message: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(message, 'UsageError');
}
