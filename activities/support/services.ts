import { getClient } from '@temporalio/activity';
import type { Services } from '../../src/jobs/services.js';
import type { Runtime } from '../runtime/runtime.js';

/** For use within an activity, whose worker's connection it borrows. */
export function servicesOf({ ledger }: Runtime): Services {
  return { ledger, temporal: async () => getClient() };
}
