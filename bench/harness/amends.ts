import { join } from 'node:path';
import { Server } from '../../src/engine/server.js';
import { cleanEnv, launch, type Program, ROOT } from './programs.js';
import type { Trial } from './trial.js';

export function dataDirOf({ folder }: Trial): string {
  return join(folder, '.amends');
}

/** The Temporal server of the trial's data directory. It runs detached, and so outlives a killed command. */
export function engineOf(trial: Trial): Server {
  return new Server(dataDirOf(trial));
}

/** `amends run`, as built. A second call resumes the job. */
export async function amends(
  trial: Trial,
  { flags = [], env }: { flags?: string[]; env?: NodeJS.ProcessEnv } = {},
): Promise<Program> {
  const { folder, input, output, model, concurrency } = trial;
  const args = [
    ...[join(ROOT, 'dist/cli/main.js'), 'run', join(ROOT, 'bench/task.ts'), input, '--out', output],
    ...['--base-url', model.url, ...flags],
    ...(concurrency ? ['--concurrency', String(concurrency)] : []),
  ];
  trial.defer(() => engineOf(trial).halt());
  return launch(trial, process.execPath, args, { cwd: folder, env: { ...cleanEnv(), ...env } });
}
