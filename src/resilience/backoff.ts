export const BACKOFFS = ['constant', 'linear', 'exponential'] as const;

export interface BackoffOptions {
  /** How the delay grows with each failure. Default: `exponential`, which doubles it. */
  backoff?: (typeof BACKOFFS)[number];
  /** The delay after the first failure. Default: 200. */
  baseDelayMs?: number;
  /** Default: 30,000. */
  maxDelayMs?: number;
  /** Takes up to half off each delay at random, so that callers who failed together return apart. Default: true. */
  jitter?: boolean;
}

/** The wait after `failures` failures in a row, counted from 1. */
export function backoffMs(failures: number, options: BackoffOptions = {}): number {
  const { backoff = 'exponential', baseDelayMs = 200, maxDelayMs = 30_000, jitter = true } = options;
  const growth = { constant: 1, linear: failures, exponential: 2 ** Math.min(failures - 1, 64) }[backoff];
  const delay = Math.min(baseDelayMs * growth, maxDelayMs);
  return jitter ? delay * (1 - Math.random() / 2) : delay;
}
