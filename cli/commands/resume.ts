import type { Command } from 'commander';
import { action, addCommand, withClient } from '../command.js';
import { EXIT } from '../exit-codes.js';
import { addLimitFlags, addModelFlags, limitsOf, modelOf, type SettingFlags } from '../flags/settings.js';
import { print } from '../print/output.js';
import { describeJob } from '../print/summary.js';
import { addOutFlag, type WorkFlags, workOn } from '../work.js';

export function addResume(program: Command): void {
  const command = addCommand(
    program,
    'resume <job>',
    'go on with a job that was paused or stopped',
    'resume receipts --budget 40',
  );
  addLimitFlags(addModelFlags(addOutFlag(command)))
    .option('--task <file>', "the task's file, if it has moved")
    .option('--detach', 'only lift the pause, and leave the work to running workers')
    .action(action(resume));
}

async function resume(
  flags: WorkFlags & SettingFlags & { task?: string; detach?: boolean },
  job: string,
): Promise<number> {
  const settings = { ...modelOf(flags), ...limitsOf(flags) };
  const changes = flags.task ? { ...settings, task: flags.task } : settings;
  if (flags.detach) {
    await withClient(flags, async (client) => {
      await client.resume(job, changes);
      print(flags, await client.status(job), describeJob);
    });
    return EXIT.done;
  }
  return workOn(flags, async (worker) => {
    await worker.prepare(job, { task: flags.task, settings });
    await worker.client.resume(job, changes);
    return { job };
  });
}
