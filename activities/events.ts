import type { Usage } from '../src/core/conversation.js';
import type { Ending } from '../src/core/policy.js';
import { messageOf } from '../src/core/text.js';
import type { Issue, VerdictKind } from '../src/core/verdict.js';

interface AboutAttempt {
  job: string;
  id: string;
  round: number;
  attempt: number;
}

/** What a worker tells of its work: the one source of logs, metrics, spans and the progress line's notes. */
export type WorkerEvent =
  /** One request to a provider. `outcome` is how the reply ended, or the fault's code. */
  | ({
      type: 'call';
      model: string;
      outcome: string;
      failed: boolean;
      startedAt: number;
      durationMs: number;
    } & AboutAttempt & {
        usage?: Usage;
        costUsd?: number | null;
      })
  | ({ type: 'verdict'; kind: VerdictKind; issues: readonly Issue[] } & AboutAttempt)
  | { type: 'settled'; job: string; id: string; status: Ending }
  /** Provider trouble that holds the job up; no message once it is over. */
  | { type: 'trouble'; job: string; message: string | undefined }
  | { type: 'paused'; job: string; code: string; message: string }
  | { type: 'info' | 'warning'; message: string };

export type Listener = (event: WorkerEvent) => void;

/** One listener for many, which may join later. An error in one must not cost a reply that has been paid for. */
export function broadcast(listeners: readonly Listener[]): Listener {
  let warned = false;
  return (event) => {
    for (const listener of listeners) {
      try {
        listener(event);
      } catch (error) {
        if (!warned) process.emitWarning(`A listener to Amends' events threw: ${messageOf(error)}`);
        warned = true;
      }
    }
  };
}

/** Makes a test of whether `key` has gone unsaid for `afterMs`, so that what strikes every item is told once. */
export function newsFilter(): (key: string, afterMs: number) => boolean {
  const saidAt = new Map<string, number>();
  return (key, afterMs) => {
    if (Date.now() - (saidAt.get(key) ?? 0) < afterMs) return false;
    if (saidAt.size > 1000) saidAt.clear();
    saidAt.set(key, Date.now());
    return true;
  };
}
