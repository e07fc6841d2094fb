import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { LedgerKind } from '../src/ledger/migrate.js';
import { startPostgres } from '../test/support/postgres.js';
import { startDocuments } from './documents/scenario.js';
import { planFaults } from './faults.js';
import { startReviews } from './reviews/scenario.js';
import { Rig } from './rig.js';
import type { Verdict, Violation } from './scenario.js';
import { startService } from './service/scenario.js';
import { type Struck, Stuck, Trial } from './trial.js';

export const SCENARIOS = { reviews: startReviews, documents: startDocuments, service: startService };

export interface ChaosOptions {
  scenario: keyof typeof SCENARIOS;
  seed: number;
  kills: number;
  ledger: LedgerKind;
  /** How many have the task and share its jobs. Default: two on PostgreSQL, and one on SQLite. */
  workers?: number;
  /** After this long no more faults strike, and the work is left to finish. Default 60. */
  minutes?: number;
  /** Ends the run early, with its processes stopped and no verdict. */
  signal?: AbortSignal;
  onFault?(fault: Struck): void;
}

export interface Outcome extends Omit<Verdict, 'evidence'> {
  /** All that were planned, unless the time ran out or the work got stuck. */
  faults: Struck[];
  /** The scratch folder, with the workers' log and `evidence.json`. It is kept only after a violation. */
  keptIn?: string;
}

/** Takes a scenario through the faults that the seed gives, lets it finish, and checks what came of it. */
export async function runChaos(options: ChaosOptions): Promise<Outcome> {
  const { seed, kills, ledger, workers = ledger === 'postgres' ? 2 : 1, minutes = 60, signal } = options;
  const postgres = ledger === 'postgres' ? await startPostgres() : undefined;
  const rig = new Rig(realpathSync(mkdtempSync(join(tmpdir(), 'amends-chaos-'))), postgres?.url ?? '');
  const scenario = await SCENARIOS[options.scenario](rig, seed);
  const trial = new Trial(rig, scenario, { seed, workers, postgres, signal });
  const faults: Struck[] = [];

  async function strikeAndFinish(): Promise<Violation[]> {
    const endsAt = Date.now() + minutes * 60_000;
    try {
      for (const fault of planFaults(seed, kills, ledger)) {
        if (Date.now() > endsAt) break;
        const struck = await trial.suffer(fault);
        faults.push(struck);
        options.onFault?.(struck);
      }
      await trial.finish();
      return [];
    } catch (error) {
      if (!(error instanceof Stuck)) throw error;
      return [{ check: 'progress', message: error.message }];
    } finally {
      await rig.close();
    }
  }

  let keptIn: string | undefined;
  try {
    const stalls = await strikeAndFinish();
    const { evidence, tallies, ...found } = await scenario.judge({
      ...trial.times,
      seenRecorded: [...trial.seenRecorded],
    });
    const withKey = [...rig.filesWithKey(), ...(await rig.tablesWithKey())];
    const leaks = withKey.map((place) => ({ check: 'promise 6', message: `${place} holds the API key.` }));
    const violations = [...stalls, ...found.violations, ...leaks];
    if (violations.length > 0) keptIn = rig.dir;
    if (keptIn) writeFileSync(join(keptIn, 'evidence.json'), JSON.stringify(evidence));
    const starts = rig.lives.map(({ exit }) => (exit ? `exit ${exit.code}` : 'killed'));
    return { faults, violations, tallies: { Starts: starts, HTTP: rig.clients.answers, ...tallies }, keptIn };
  } finally {
    await scenario.close();
    await postgres?.stop();
    if (!keptIn) rmSync(rig.dir, { recursive: true, force: true, maxRetries: 3 });
  }
}
