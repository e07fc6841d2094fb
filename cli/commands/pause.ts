import type { Command } from 'commander';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { print } from '../print/output.js';
import { describeJob, noteOpenBatches } from '../print/summary.js';

export function addPause(program: Command): void {
  addCommand(program, 'pause <job>', 'let the calls in flight finish, and begin no more', 'pause receipts').action(
    action(pause),
  );
}

function pause(flags: Globals, job: string): Promise<void> {
  return withClient(flags, async (client) => {
    await client.pause(job);
    const status = await client.status(job);
    print(flags, status, describeJob);
    noteOpenBatches(flags, status);
  });
}
