import { log } from '@temporalio/workflow';
import { messageOf } from '../../src/core/text.js';

/** Anyone can send a signal, and an exception in its handler would fail the workflow with no sender there to see it. */
export function ignoringMalformed<T>(handler: (sent: T) => unknown): (sent: T) => Promise<void> {
  return async (sent) => {
    try {
      await handler(sent);
    } catch (error) {
      log.warn(`Ignored a signal. ${messageOf(error)}`);
    }
  };
}
