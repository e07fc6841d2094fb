import { once } from 'node:events';
import { join } from 'node:path';
import { JITI, launch, ROOT } from './programs.js';
import type { Scope } from './scope.js';

export interface RateLimit {
  kind: 'tokenBucket' | 'fixedWindow';
  perSecond: number;
  /** Whether a 429 carries a Retry-After header. */
  retryAfter: boolean;
}

export interface ModelOptions {
  latencyMs: number;
  /** Spreads the latencies as a real provider does: log-normally, with `latencyMs` as their median. */
  scattered?: boolean;
  limit?: RateLimit;
}

/** One request as the server saw it. The times are those of `now`. */
export interface Call {
  row: number;
  attempt: number;
  refused: boolean;
  at: number;
  answeredAt: number;
}

export interface Model {
  url: string;
  /** The log, in order of arrival, once it holds this many calls. One question at a time. */
  calls(atLeast?: number): Promise<Call[]>;
}

/** A simulated Chat Completions server on loopback, in a process of its own. */
export async function startModel(scope: Scope, options: ModelOptions): Promise<Model> {
  const args = [JITI, join(ROOT, 'bench/harness/model-process.ts'), JSON.stringify(options)];
  const { child, during } = launch(scope, process.execPath, args, {
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    serialization: 'advanced',
  });
  const nextMessage = async <T>(): Promise<T> => (await during(once(child, 'message')))[0];
  return {
    url: await nextMessage(),
    calls(atLeast = 0) {
      child.send(atLeast);
      return nextMessage();
    },
  };
}
