import type { Command } from 'commander';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { print } from '../print/output.js';
import { describeJob, nextSteps } from '../print/summary.js';

export function addCancel(program: Command): void {
  addCommand(
    program,
    'cancel <job>',
    'cancel the pending items; results and waiting reviews stay',
    'cancel receipts',
  ).action(action(cancel));
}

function cancel(flags: Globals, job: string): Promise<void> {
  return withClient(flags, async (client) => {
    const cancelled = await client.cancel(job);
    print(flags, { ...(await client.status(job)), cancelled }, (status) => [
      ...describeJob(status),
      ...nextSteps(flags, status),
    ]);
  });
}
