import { join } from 'node:path';
import { amends, dataDirOf, engineOf } from '../harness/amends.js';
import { callingSeconds } from '../harness/call-log.js';
import { folderBytes, watchMemory } from '../harness/footprint.js';
import type { Figure, Measure } from '../harness/measure.js';
import { digits } from '../harness/report.js';
import type { Scope } from '../harness/scope.js';
import { finish, withTrial } from '../harness/trial.js';

const COSTS = {
  commandMs: { label: 'Time an item, whole command', unit: 'ms' },
  callingMs: { label: 'Time an item, first to last call', unit: 'ms' },
  workerMb: { label: "Worker's peak memory", unit: 'MB' },
  engineMb: { label: "Temporal's peak memory", unit: 'MB' },
  storageKb: { label: 'Storage a row, Temporal and ledger', unit: 'KB' },
  engineKb: { label: 'Storage a row, Temporal alone', unit: 'KB' },
};
type Cost = keyof typeof COSTS;

const TARGETS: Partial<Record<Cost, Figure['target']>> = { workerMb: { atMost: 500 }, storageKb: { atMost: 8 } };
/** Start-up weighs more in the smaller job and so flatters the larger. Hence the time is compared both ways. */
const FLAT: Cost[] = ['commandMs', 'callingMs'];

/** Does an item cost more in a larger job? */
export const scale: Measure = {
  once: true,
  note: () => 'A KB is 1,024 bytes, and a MB 1,024 KB. Storage is the whole data directory after the command ends.',
  async run(scope, quick) {
    const [few, many] = quick ? [100, 1000] : [100_000, 1_000_000];
    const [small, large] = [await costsOf(scope, few), await costsOf(scope, many)];
    return (Object.keys(COSTS) as Cost[]).flatMap((cost): Figure[] => {
      const { label, unit } = COSTS[cost];
      return [
        { label: `${label}, ${digits(few)} rows`, value: small[cost], unit, target: TARGETS[cost] },
        { label: `${label}, ${digits(many)} rows`, value: large[cost], unit, target: TARGETS[cost] },
        {
          label: `${label}, ${digits(many)} rows against ${digits(few)}`,
          value: large[cost] / small[cost],
          unit: '×',
          target: FLAT.includes(cost) ? { atMost: 1.15 } : undefined,
        },
      ];
    });
  },
};

function costsOf(scope: Scope, rows: number): Promise<Record<Cost, number>> {
  return withTrial(scope, { rows, latencyMs: 0, concurrency: 64 }, async (trial) => {
    const command = await amends(trial);
    const engine = engineOf(trial);
    const workerPeak = watchMemory(trial, () => command.child.pid);
    const enginePeak = watchMemory(trial, () => engine.recorded()?.pid);
    const { startedAt, endedAt, calls } = await finish(trial, command);
    return {
      commandMs: (endedAt - startedAt) / rows,
      callingMs: (callingSeconds(calls) * 1000) / rows,
      workerMb: workerPeak() / 2 ** 20,
      engineMb: enginePeak() / 2 ** 20,
      storageKb: folderBytes(dataDirOf(trial)) / 1024 / rows,
      engineKb: folderBytes(join(dataDirOf(trial), 'engine')) / 1024 / rows,
    };
  });
}
