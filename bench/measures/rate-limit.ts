import { amends } from '../harness/amends.js';
import { callingSeconds } from '../harness/call-log.js';
import type { Figure, Measure } from '../harness/measure.js';
import { runTrial } from '../harness/trial.js';

const PER_SECOND = 50;
const KINDS = [
  { kind: 'tokenBucket', name: 'token bucket' },
  { kind: 'fixedWindow', name: 'fixed window' },
] as const;

/** How much of a rate limit that it was never told about does Amends use, and how often is it refused? */
export const rateLimit: Measure = {
  once: true,
  async run(scope, quick) {
    const figures: Figure[] = [];
    for (const { kind, name } of KINDS)
      for (const retryAfter of [false, true]) {
        const limit = { kind, perSecond: PER_SECOND, retryAfter };
        const { calls } = await runTrial(scope, amends, { rows: quick ? 125 : 1250, latencyMs: 100, limit });
        const served = calls.filter(({ refused }) => !refused).length;
        const [used, wasted] = [served / callingSeconds(calls) / PER_SECOND, 1 - served / calls.length];
        const server = `${name}, ${retryAfter ? 'with' : 'no'} Retry-After`;
        figures.push(
          { label: `Use of ${PER_SECOND} calls/s, ${server}`, value: used * 100, unit: '%', target: { atLeast: 85 } },
          { label: `Calls refused, ${server}`, value: wasted * 100, unit: '%', target: { under: 5 } },
        );
      }
    return figures;
  },
};
