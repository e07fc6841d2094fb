import { cancellationSignal } from '@temporalio/activity';

/** How long a batch waits for its slower members once one is done. */
const LINGER_MS = 250;

/** The results of a batch, with null for those that are still unfinished when it is time to answer. */
export function gather<T>(flights: readonly Promise<T | null>[]): Promise<(T | null)[]> {
  const results: (T | null)[] = flights.map(() => null);
  const cancelled = cancellationSignal();
  let unfinished = flights.length;
  let linger: NodeJS.Timeout | undefined;

  return new Promise<(T | null)[]>((resolve, reject) => {
    const answer = (): void => resolve([...results]);
    if (cancelled.aborted) answer();
    cancelled.addEventListener('abort', answer, { once: true });
    for (const [at, flight] of flights.entries()) {
      flight.then((result) => {
        results[at] = result;
        if (--unfinished === 0) answer();
        else linger ??= setTimeout(answer, LINGER_MS).unref();
      }, reject);
    }
  }).finally(() => clearTimeout(linger));
}
