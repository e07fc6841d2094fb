import type { Usage } from '../src/core/conversation.js';
import type { Ending } from '../src/core/policy.js';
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
