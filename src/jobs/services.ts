import type { Client as TemporalClient } from '@temporalio/client';
import type { Ledger } from '../ledger/ledger.js';

/** What an operation on a job needs. A client has it, and so does an activity. */
export interface Services {
  readonly ledger: Ledger;
  /** It may start the embedded engine, so call it only when there is something to send. */
  temporal(): Promise<TemporalClient>;
}

/** By name, so that telling Temporal's errors apart does not load its client. */
export function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}
