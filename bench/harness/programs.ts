import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { now } from './clock.js';
import type { Scope } from './scope.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const JITI = join(ROOT, 'node_modules/jiti/lib/jiti-cli.mjs');

const MAX_OUTPUT = 4000;

/** No key, cluster or database of the person who runs the benchmark may reach what it starts. */
export function cleanEnv(): NodeJS.ProcessEnv {
  const theirs = /^(npm_|TEMPORAL_|AMENDS_LEDGER|DBOS_|PG)|_(API_KEY|BASE_URL)$/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !theirs.test(name)));
}

export interface Program {
  child: ChildProcess;
  startedAt: number;
  /** When it exited with 0. Any other end rejects, with its last output. */
  ended: Promise<number>;
  /** Waits for something that the program should cause, and fails if it ends first. */
  during<T>(event: Promise<T>): Promise<T>;
  /** The first match in its latest output, once there is one. */
  said(pattern: RegExp): Promise<RegExpExecArray>;
  kill(): Promise<void>;
}

/** Starts a program that does not outlive `scope`. */
export function launch(scope: Scope, command: string, args: string[], options: SpawnOptions = {}): Program {
  scope.signal.throwIfAborted();
  const { killSignal = 'SIGKILL' } = options;
  const name = [command, ...args].join(' ');
  const startedAt = now();
  const child = spawn(command, args, { env: cleanEnv(), stdio: ['ignore', 'pipe', 'pipe'], ...options });

  let output = '';
  const changes = new EventEmitter();
  const keep = (text: unknown): void => {
    output = (output + text).slice(-MAX_OUTPUT);
    changes.emit('change');
  };
  child.on('error', keep);
  for (const stream of [child.stdout, child.stderr]) stream?.setEncoding('utf8').on('data', keep);

  const ended = new Promise<number>((resolve, reject) =>
    child.once('close', (code, signal) => {
      scope.signal.removeEventListener('abort', kill);
      if (code === 0) resolve(now());
      else reject(new Error(`${name} ended with ${signal ?? code}.\n${output}`));
    }),
  );
  const gone = ended.catch(() => {});
  async function kill(): Promise<void> {
    child.kill(killSignal);
    await gone;
  }
  scope.signal.addEventListener('abort', kill);
  scope.defer(kill);

  const endedEarly = (): never => {
    throw new Error(`${name} ended too soon.\n${output}`);
  };
  const during: Program['during'] = (event) => Promise.race([event, ended.then(endedEarly)]);
  async function said(pattern: RegExp): Promise<RegExpExecArray> {
    for (;;) {
      const match = pattern.exec(output);
      if (match) return match;
      await during(once(changes, 'change'));
    }
  }
  return { child, startedAt, ended, kill, during, said };
}
