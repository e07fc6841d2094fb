import { onTestFinished, vi } from 'vitest';

/** For a test of the embedded engine itself: its data directories start their own, in place of the shared server. */
export function ownEngine() {
  vi.stubEnv('TEMPORAL_ADDRESS', '');
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** An id for each run of the workflows of the job that has this one. Other tests' jobs on the server may share its name. */
export async function workflowsBeside(client, workflowId) {
  const prefix = workflowId.split('/').slice(0, 3).join('/');
  const query = `WorkflowId STARTS_WITH '${prefix}/'`;
  const ids = [];
  for await (const found of (await client.temporal()).workflow.list({ query })) ids.push(found.workflowId);
  return ids;
}
