import { ProviderFault } from './fault.js';

/** What a budget has lost since the provider last answered a new call. */
export interface Outage {
  /** The reservations of the calls whose replies were lost. */
  lostUsd: number;
  /** When the last of them was lost. */
  lostAt: number;
  /** How many calls have been let through since the losses left no room, to see whether the provider is back. */
  probes: number;
}

export const NO_OUTAGE: Outage = { lostUsd: 0, lostAt: 0, probes: 0 };

/** The wait before each probe. Together they outlast the default `maxOutage`, at which the job pauses. */
const PROBE_WAITS_MS = [5000, 15_000, 45_000, 135_000, 405_000];

/** How many probes a budget keeps room for. */
export const PLANNED_PROBES = PROBE_WAITS_MS.length;

/** A planned probe does not wait for calls in flight, which may be slow. Later ones go alone, after the longest wait. */
export function isProbeDue({ lostAt, probes }: Outage, hasCallsInFlight: boolean, now: number): boolean {
  const waitMs = PROBE_WAITS_MS[probes];
  return waitMs ? now - lostAt >= waitMs : !hasCallsInFlight && now - lostAt >= Math.max(...PROBE_WAITS_MS);
}

/** The outage after a call has ended in `error`, and `usd` was written off. Only a transient fault is part of one. */
export function withLoss(outage: Outage, error: unknown, usd: number, now: number): Outage {
  const isOutage = error instanceof ProviderFault && error.scope === 'transient' && !error.billed;
  return isOutage && usd > 0 ? { ...outage, lostUsd: outage.lostUsd + usd, lostAt: now } : outage;
}

/** Whether a reply ends the outage. That of a slow call from before it says nothing of the provider now. */
export function isEndedBy({ lostAt }: Outage, sentAt: number): boolean {
  return sentAt >= lostAt;
}
