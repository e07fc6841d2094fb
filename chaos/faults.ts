import type { LedgerKind } from '../src/ledger/migrate.js';
import { Dice } from './dice.js';

export type Target = 'worker' | 'engine' | 'both';

/** A fault strikes once the work has made so many more steps, such as calls, or, to catch a start, after so long. */
export type Cue = { steps: number } | { ms: number };

export type Fault = { cue: Cue } & (
  | { kind: 'kill'; target: Target }
  | { kind: 'freeze'; target: Target; forMs: number }
  | { kind: 'restart'; target: 'postgres' }
);

const TARGETS = ['worker', 'engine', 'both'] as const;
/** The last outlasts a call's timeout, a workflow task's, and an activity's heartbeat. */
const FREEZES_MS = [300, 1000, 2500, 5000, 11_000];

/**
 * Rounds of five kills, with a freeze and a restart of PostgreSQL among them. Four strike in mid-job, and two of
 * those Temporal alone, which is the quickest to come back. The fifth is timed to catch a start or a recovery.
 */
export function planFaults(seed: number, kills: number, ledger: LedgerKind): Fault[] {
  const dice = new Dice(seed, 'faults');
  // Half come at the first signs of work, so that several faults share the wait for one recovery.
  const midJob = (): Cue => ({ steps: dice.between(1, dice.pick([2, 24])) });
  const kill = (target: Target, cue = midJob()): Fault => ({ kind: 'kill', target, cue });

  const plan: Fault[] = [];
  for (let left = kills; left > 0; left -= 5) {
    const early = kill(dice.pick(TARGETS), { ms: dice.between(100, 3000) });
    const round = [kill('worker'), kill('engine'), kill('both'), kill('engine'), early].slice(0, left);
    // Windows has no SIGSTOP.
    if (process.platform !== 'win32')
      round.push({ kind: 'freeze', target: dice.pick(TARGETS), forMs: dice.pick(FREEZES_MS), cue: midJob() });
    if (ledger === 'postgres') round.push({ kind: 'restart', target: 'postgres', cue: midJob() });
    plan.push(...dice.shuffled(round));
  }
  return plan;
}
