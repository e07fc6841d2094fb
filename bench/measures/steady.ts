import { amends } from '../harness/amends.js';
import { steadyRate } from '../harness/call-log.js';
import type { Figure, Measure } from '../harness/measure.js';
import { installPeers, plainLoop } from '../harness/peers.js';
import { CALLS_A_ROW } from '../harness/rows.js';
import { runTrial } from '../harness/trial.js';

const LEVELS = [
  { concurrency: 256, atLeast: 0.98 },
  { concurrency: 1000, atLeast: 0.93 },
];

/** Is the provider the only bottleneck? */
export const steady: Measure = {
  prepare: installPeers,
  async run(scope, quick) {
    const waves = quick ? 6 : 12;
    const figures: Figure[] = [];
    for (const { concurrency, atLeast } of LEVELS) {
      const load = { rows: Math.ceil((waves * concurrency) / CALLS_A_ROW) + 1, latencyMs: 1000, concurrency };
      const plain = steadyRate((await runTrial(scope, plainLoop, load)).calls, concurrency);
      const ours = steadyRate((await runTrial(scope, amends, load)).calls, concurrency);
      const level = `1 s latency, ${concurrency} in flight`;
      figures.push(
        { label: `Call rate against the plain loop, ${level}`, value: ours / plain, unit: '×', target: { atLeast } },
        { label: `Amends, ${level}`, value: ours, unit: 'calls/s' },
        { label: `Plain loop, ${level}`, value: plain, unit: 'calls/s' },
      );
    }
    return figures;
  },
};
