import { EXIT } from './exit-codes.js';
import { note } from './print/output.js';

/** `npm` passes a terminal's Ctrl-C on to its child, which so gets the one key press twice. */
const ECHO_MS = 250;

/** A signal that aborts at the first Ctrl-C or SIGTERM, for a graceful stop. The second exits at once. */
export function interruption(message = 'Stopping once the calls in flight are recorded.'): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (): void => {
    if (!controller.signal.aborted) {
      firstAt = Date.now();
      note(`${message} Press Ctrl-C again to exit at once.`);
      controller.abort();
    } else if (!process.env.npm_command || Date.now() - firstAt > ECHO_MS) process.exit(EXIT.interrupted);
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, onSignal);
  return controller.signal;
}

export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    signal.addEventListener('abort', () => resolve(), { once: true });
  });
}
