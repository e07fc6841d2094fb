import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Owns the processes and folders of one piece of work. */
export interface Scope {
  /** Aborts when the benchmark is interrupted. That ends every process, so every wait fails and the scopes unwind. */
  readonly signal: AbortSignal;
  defer(undo: () => unknown): void;
}

/** Runs `work`, and then all that it deferred, last first, however it ended. */
export async function scoped<T>({ signal }: Pick<Scope, 'signal'>, work: (scope: Scope) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const deferred: (() => unknown)[] = [];
  try {
    return await work({ signal, defer: (undo) => deferred.unshift(undo) });
  } finally {
    for (const undo of deferred) await Promise.resolve().then(undo).catch(console.error);
  }
}

export async function tempFolder(scope: Scope): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'amends-bench-'));
  scope.defer(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}
