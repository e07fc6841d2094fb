import { setTimeout as sleep } from 'node:timers/promises';
import { amends, engineOf } from '../harness/amends.js';
import { firstCallAt, firstInFlightAt } from '../harness/call-log.js';
import { secondsBetween } from '../harness/clock.js';
import type { Measure } from '../harness/measure.js';
import { CALLS_A_ROW } from '../harness/rows.js';
import { finish, withTrial } from '../harness/trial.js';

const IN_FLIGHT = 64;
const LATENCY_MS = 1000;

/** What does a crash of everything cost? */
export const recovery: Measure = {
  run(scope, quick) {
    const [rows, wavesBefore] = quick ? [300, 2] : [600, 4];
    return withTrial(scope, { rows, latencyMs: LATENCY_MS, concurrency: IN_FLIGHT }, async (trial) => {
      const doomed = await amends(trial);
      await doomed.during(trial.model.calls(wavesBefore * IN_FLIGHT));
      // Half-way through a wave, every slot holds a call that will be lost.
      await sleep(LATENCY_MS / 2);
      // The command dies first, or it would start the engine again.
      await doomed.kill();
      await engineOf(trial).halt();

      const { startedAt, endedAt, calls } = await finish(trial, await amends(trial), IN_FLIGHT);
      const since = calls.filter(({ at }) => at >= startedAt);
      const until = (moment: number): number => secondsBetween(startedAt, moment);
      return [
        {
          label: `Restart after kill -9 of command and engine, to ${IN_FLIGHT} calls in flight`,
          value: until(firstInFlightAt(since, IN_FLIGHT)),
          unit: 's',
          target: { atMost: 5 },
        },
        { label: 'Restart to first call', value: until(firstCallAt(since)), unit: 's' },
        { label: 'Restart to end of job', value: until(endedAt), unit: 's' },
        { label: 'The same calls at full speed', value: (since.length / IN_FLIGHT) * (LATENCY_MS / 1000), unit: 's' },
        { label: 'Calls made twice', value: calls.length - Math.round(rows * CALLS_A_ROW), unit: '' },
      ];
    });
  },
};
