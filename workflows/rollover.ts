import { workflowInfo } from '@temporalio/workflow';

/** Short histories replay quickly, which is what a restart waits for. */
const MAX_EVENTS = 1000;
const MAX_BYTES = 2_000_000;

export function historyIsLong(maxEvents = MAX_EVENTS): boolean {
  const { historyLength, historySize, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength >= maxEvents || historySize >= MAX_BYTES;
}
