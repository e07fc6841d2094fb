import { amends } from '../harness/amends.js';
import { firstCallAt } from '../harness/call-log.js';
import { secondsBetween } from '../harness/clock.js';
import type { Measure } from '../harness/measure.js';
import { runTrial } from '../harness/trial.js';

const ROWS = 100;

/** How long does a person wait before a new job does anything? */
export const start: Measure = {
  async run(scope) {
    const { startedAt, endedAt, calls } = await runTrial(scope, amends, { rows: ROWS, latencyMs: 0 });
    return [
      {
        label: 'Command to first model call, fresh data directory',
        value: secondsBetween(startedAt, firstCallAt(calls)),
        unit: 's',
        target: { atMost: 3 },
      },
      { label: `Whole command, ${ROWS} rows`, value: secondsBetween(startedAt, endedAt), unit: 's' },
    ];
  },
};
