import { cancellationSignal } from '@temporalio/activity';

/** How long a batch waits for its slower members once one is done. */
const LINGER_MS = 250;

/**
 * The results of a batch, with null for those that are still unfinished when it is time to answer. One that fails
 * is null too, and so is asked for again. Its error is thrown only if no other has a result to lose.
 */
export function gather<T>(steps: readonly Promise<T | null>[]): Promise<(T | null)[]> {
  const results: (T | null)[] = steps.map(() => null);
  const errors: unknown[] = [];
  const cancelled = cancellationSignal();
  let unfinished = steps.length;
  let linger: NodeJS.Timeout | undefined;

  return new Promise<(T | null)[]>((resolve, reject) => {
    const answer = (): void =>
      errors.length > 0 && results.every((result) => result === null) ? reject(errors[0]) : resolve([...results]);
    const finished = (): void => {
      if (--unfinished === 0) answer();
      else linger ??= setTimeout(answer, LINGER_MS).unref();
    };
    if (cancelled.aborted) answer();
    cancelled.addEventListener('abort', answer, { once: true });
    for (const [at, step] of steps.entries())
      step.then(
        (result) => {
          results[at] = result;
          finished();
        },
        (error) => {
          errors.push(error);
          finished();
        },
      );
  }).finally(() => clearTimeout(linger));
}
