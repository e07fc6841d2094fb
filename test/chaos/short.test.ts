import { expect, test } from 'vitest';
import { describeOutcome } from '../../chaos/report.js';
import { runChaos } from '../../chaos/run.js';
import { hasPostgres, NO_POSTGRES } from '../support/postgres.js';

// The short form of `npm run chaos`. Most of its time is spent waiting, so the two ledgers go side by side.
test.concurrent.for([
  ['sqlite', 7],
  ['postgres', 12],
])(
  'a job on %s keeps the promises through each kind of kill',
  { timeout: 900_000 },
  async ([ledger, seed], context) => {
    context.skip(ledger === 'postgres' && !hasPostgres, NO_POSTGRES);
    const outcome = await runChaos({ seed, kills: 3, ledger, signal: context.signal });
    expect(outcome.violations, describeOutcome(outcome)).toEqual([]);
    const killed = outcome.faults.filter(({ kind }) => kind === 'kill').map(({ target }) => target);
    expect(killed.sort()).toEqual(['both', 'engine', 'worker']);
    expect(outcome.evidence.items.some(({ decisions }) => decisions.length > 0)).toBe(true);
  },
);
