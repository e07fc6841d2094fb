/** A longer delay overflows `setTimeout`, which then fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** An `AbortController` and its signal in one. A real signal is slow to make, and each call would need half a dozen. */
export class Interrupter {
  aborted = false;
  reason: unknown;
  readonly listeners = new Set<() => void>();
  #controller: AbortController | undefined;

  /** A real signal, for code that is not ours. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.aborted) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  abort(reason: unknown = new Error('The work was aborted.')): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.listeners) listener();
    this.#controller?.abort(reason);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }
}

export type Signal = AbortSignal | Interrupter;

const interrupters = new WeakMap<AbortSignal, Interrupter>();

/** Calls `listener` when `signal` aborts, and returns a function that stops listening. */
export function onAbort(signal: Signal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const { listeners } = signal instanceof Interrupter ? signal : interrupterOf(signal);
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** All who wait on a real signal share one listener, because Node warns of a leak at the eleventh. */
function interrupterOf(signal: AbortSignal): Interrupter {
  const known = interrupters.get(signal);
  if (known) return known;
  const interrupter = new Interrupter();
  interrupters.set(signal, interrupter);
  signal.addEventListener('abort', () => interrupter.abort(signal.reason));
  return interrupter;
}

/** Waits for `start` to call back. If `signal` aborts first, runs the clean-up that `start` returned, and rejects. */
export function waitFor<T>(
  start: (resolve: (value: T) => void, reject: (error: unknown) => void) => (() => void) | undefined,
  signal: Signal | undefined,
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

export function sleep(ms: number, signal?: Signal): Promise<void> {
  return waitFor((resolve) => {
    const timer = setTimeout(resolve, Math.min(Math.ceil(ms), MAX_TIMER_MS));
    return () => clearTimeout(timer);
  }, signal);
}

/** The outcome of `work`, unless `signal` aborts first. The work itself is not stopped. */
export function unlessAborted<T>(work: () => T | PromiseLike<T>, signal: Signal | undefined): Promise<T> {
  return waitFor((resolve, reject) => void Promise.resolve(work()).then(resolve, reject), signal);
}
