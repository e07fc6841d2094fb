import type { Command } from 'commander';
import { action, addCommand, type Globals } from '../command.js';
import { EXIT } from '../exit-codes.js';
import { addModelFlags, modelOf, type SettingFlags } from '../flags/settings.js';
import { withFlags } from '../flags/wording.js';
import { colors, print } from '../print/output.js';

const MARKS = { ok: colors.green, note: colors.yellow, problem: colors.red };

export function addDoctor(program: Command): void {
  const command = addCommand(
    program,
    'doctor [task]',
    'check Node, the engine, the ledger and the keys, and say how to mend each',
    'doctor',
    'doctor task.ts --model anthropic/claude-haiku-4-5',
  );
  addModelFlags(command).action(action(doctor));
}

async function doctor(flags: Globals & SettingFlags, task: string | undefined): Promise<number> {
  const { checkUp } = await import('../../src/client/checkup.js');
  const findings = await checkUp({ dataDir: flags.dataDir, task, settings: modelOf(flags) });
  const checks = findings.map((finding) => ({ ...finding, message: withFlags(finding.message) }));
  const ok = checks.every(({ status }) => status !== 'problem');
  print(flags, { ok, checks }, () =>
    checks.map(({ check, status, message }) => `${MARKS[status](status.padEnd(8))} ${check.padEnd(7)} ${message}`),
  );
  return ok ? EXIT.done : EXIT.usage;
}
