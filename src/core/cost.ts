import { costOf, type Reply } from './reply.js';

/** What some calls cost. */
export interface Cost {
  /** Of the calls whose cost is known. */
  knownUsd: number;
  /** Whether any call has no price. */
  unpriced: boolean;
  /** How many replies did not say what they used. */
  unmetered: number;
}

export const NO_COST: Cost = { knownUsd: 0, unpriced: false, unmetered: 0 };

export function withReply(cost: Cost, reply: Reply): Cost {
  const usd = costOf(reply);
  if (usd !== null) return { ...cost, knownUsd: cost.knownUsd + usd };
  const isUnmetered = reply.kind === 'model' && reply.usage.inputTokens + reply.usage.outputTokens === 0;
  return isUnmetered ? { ...cost, unmetered: cost.unmetered + 1 } : { ...cost, unpriced: true };
}

/** Null when a price is unknown. A reply without usage is left out, unless nothing else has a cost. */
export function usdOf({ knownUsd, unpriced, unmetered }: Cost): number | null {
  const usd = roundUsd(knownUsd);
  return unpriced || (unmetered > 0 && usd === 0) ? null : usd;
}

/** Takes off the noise that adding up floating-point numbers leaves. */
export function roundUsd(amount: number | null): number | null {
  return amount === null ? null : Math.round(amount * 1e10) / 1e10 || 0;
}

/** Less than this is the residue of adding and subtracting floats. */
export const NOTHING_USD = 1e-10;
