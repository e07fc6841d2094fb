import { NotNow } from '../../core/not-now.js';
import { onAbort, unlessAborted } from '../../resilience/wait.js';
import type { Ask, Helpers } from '../definition.js';

/**
 * Runs one of a task's functions, and then waits for all that it has asked. When an `ask` cannot go on now, neither
 * does the function, even if it catches the error: a judge that was never heard must not pass a value.
 */
export async function runUserCode<T>(
  code: (helpers: Helpers) => T | Promise<T>,
  { ask, cancel }: { ask: Ask; cancel: AbortSignal | undefined },
): Promise<T> {
  cancel?.throwIfAborted();
  const controller = new AbortController();
  const { signal } = controller;
  const stopListening = onAbort(cancel, () => controller.abort(cancel?.reason));
  const asking = new Set<Promise<unknown>>();
  let over = false;

  const trackedAsk: Ask = async (...question) => {
    signal.throwIfAborted();
    if (over) throw new Error('ask was called after the function that was given it had returned.');
    const answer = ask(...question);
    asking.add(answer);
    try {
      return await answer;
    } catch (error) {
      if (error instanceof NotNow) controller.abort(error);
      throw error;
    } finally {
      asking.delete(answer);
    }
  };

  const result = unlessAborted(() => code({ ask: trackedAsk, signal }), signal);
  await Promise.allSettled([result]);
  while (asking.size > 0) await Promise.allSettled(asking);
  over = true;
  stopListening();
  signal.throwIfAborted();
  return result;
}
