/** A longer delay overflows `setTimeout`, which then fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when `signal` aborts, and returns a function that stops listening. Any number of
 * waiters share one real listener, because Node warns of a leak at the eleventh.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const shared = listeners.get(signal) ?? new Set();
  if (!listeners.has(signal)) {
    listeners.set(signal, shared);
    signal.addEventListener('abort', () => {
      for (const each of shared) each();
    });
  }
  shared.add(listener);
  return () => void shared.delete(listener);
}

/** Waits for `start` to call back. If `signal` aborts first, runs the clean-up that `start` returned, and rejects. */
export function waitFor<T>(
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | undefined,
  signal: AbortSignal | undefined,
): Promise<T> {
  let stopListening: (() => void) | undefined;
  return new Promise<T>((resolve, reject) => {
    signal?.throwIfAborted();
    let cleanUp: (() => void) | undefined;
    stopListening = onAbort(signal, () => {
      cleanUp?.();
      reject(signal?.reason);
    });
    cleanUp = start(resolve, reject);
  }).finally(() => stopListening?.());
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return waitFor((resolve) => {
    const timer = setTimeout(resolve, Math.min(Math.ceil(ms), MAX_TIMER_MS));
    return () => clearTimeout(timer);
  }, signal);
}

/** The outcome of `work`, unless `signal` aborts first. The work itself is not stopped. */
export function unlessAborted<T>(work: () => T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<T> {
  return waitFor((resolve, reject) => void Promise.resolve(work()).then(resolve, reject), signal);
}
