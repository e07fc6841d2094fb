import { join } from 'node:path';
import { dataDirOf } from '../harness/amends.js';
import { callClient } from '../harness/client-call.js';
import type { Measure } from '../harness/measure.js';
import { ROOT } from '../harness/programs.js';
import { digits } from '../harness/report.js';
import { numbersUpTo, writeRows } from '../harness/rows.js';
import { withTrial } from '../harness/trial.js';

/** What does it cost to enter a large input, and to run it again with one more row at its top? */
export const load: Measure = {
  once: true,
  note: () => "Loading is timed by the CPU that its process used, user and system, with the process's start.",
  run(scope, quick) {
    const rows = quick ? 20_000 : 1_000_000;
    return withTrial(scope, { rows, latencyMs: 0 }, async (trial) => {
      const { input, model, signal } = trial;
      const args = [join(ROOT, 'bench/task.ts'), input, { baseUrl: model.url }];
      const first = await callClient(dataDirOf(trial), 'submit', args, signal);
      await writeRows(input, [rows + 1, ...numbersUpTo(rows)]);
      const again = await callClient(dataDirOf(trial), 'submit', args, signal);
      const what = `${digits(rows)} rows`;
      return [
        { label: `CPU to load ${what}`, value: first.cpuSeconds, unit: 's', target: { atMost: 25 } },
        { label: `Peak memory to load ${what}`, value: first.megabytes, unit: 'MB', target: { atMost: 500 } },
        { label: 'CPU to load them again, with a new row at the top', value: again.cpuSeconds, unit: 's' },
        { label: 'Peak memory for that', value: again.megabytes, unit: 'MB', target: { atMost: 500 } },
      ];
    });
  },
};
