import type { LedgerKind } from '../src/ledger/migrate.js';
import { Dice } from './dice.js';

export type Target = 'worker' | 'engine' | 'both';

/** A fault strikes once the model has had so many more calls, or, to catch a start, after so long. */
export type Cue = { calls: number } | { ms: number };

export type Fault = { cue: Cue } & (
  | { kind: 'kill'; target: Target }
  | { kind: 'freeze'; target: Target; forMs: number }
  | { kind: 'restart'; target: 'postgres' }
);

const TARGETS = ['worker', 'engine', 'both'] as const;
/** The last outlasts a call's timeout, a workflow task's, and an activity's heartbeat. */
const FREEZES_MS = [300, 1000, 2500, 5000, 11_000];

/** Rounds of three kills, one for each target, with a freeze and a restart of PostgreSQL among them. */
export function planFaults(seed: number, kills: number, ledger: LedgerKind): Fault[] {
  const dice = new Dice(seed, 'faults');
  const midJob = (): Cue => ({ calls: dice.between(1, 40) });
  const anyTime = (): Cue => (dice.chance(0.2) ? { ms: dice.between(100, 3000) } : midJob());

  const plan: Fault[] = [];
  for (let left = kills; left > 0; left -= TARGETS.length) {
    const round = dice
      .shuffled(TARGETS)
      .slice(0, left)
      .map((target): Fault => ({ kind: 'kill', target, cue: anyTime() }));
    // Windows has no SIGSTOP.
    if (process.platform !== 'win32')
      round.push({ kind: 'freeze', target: dice.pick(TARGETS), forMs: dice.pick(FREEZES_MS), cue: midJob() });
    if (ledger === 'postgres') round.push({ kind: 'restart', target: 'postgres', cue: midJob() });
    plan.push(...dice.shuffled(round));
  }
  return plan;
}
