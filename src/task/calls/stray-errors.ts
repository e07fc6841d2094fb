import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';

// A stray error is one that a function causes without throwing it: a rejection that it never awaits, an exception in
// one of its callbacks, or a call of `process.exit`. Each would end the process, at the same row in every run.

type Handler = (error: unknown) => void;

const handlers = new AsyncLocalStorage<Handler | undefined>();
let installed = false;
let nextTurn: Promise<void> | undefined;

/** Gives `handler` the stray errors of `code`, and of all that it starts. Those of other code end the process as ever. */
export function withStrayErrors<T>(handler: Handler | undefined, code: () => T): T {
  if (handler && !installed) install();
  return handlers.run(handler, code);
}

/** Node reports an unhandled rejection before the event loop's next turn. */
export function afterPendingRejections(): Promise<void> {
  nextTurn ??= setImmediate().then(() => {
    nextTurn = undefined;
  });
  return nextTurn;
}

function install(): void {
  installed = true;
  process.on('uncaughtException', function onUncaught(error) {
    const handler = handlers.getStore();
    if (handler) return withStrayErrors(undefined, () => handler(error));
    if (process.listenerCount('uncaughtException') > 1) return;
    process.off('uncaughtException', onUncaught);
    process.nextTick(() => {
      throw error;
    });
  });

  const exit = process.exit.bind(process);
  process.exit = (...args) => {
    const handler = handlers.getStore();
    if (!handler) return exit(...args);
    const error = new Error(`It called process.exit(${args.join()}).`);
    withStrayErrors(undefined, () => handler(error));
    throw error;
  };
}
