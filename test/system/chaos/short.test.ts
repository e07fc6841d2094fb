import { expect, test } from 'vitest';
import { describeOutcome } from '../../../chaos/report.js';
import { runChaos } from '../../../chaos/run.js';
import { hasPostgres, NO_POSTGRES } from '../../support/postgres.js';

// The short form of `npm run chaos`. Much of its time is spent waiting, so they go side by side.
test.concurrent.for([
  ['reviews', 'sqlite', 'Applied'],
  ['service', 'sqlite', 'Decisions'],
  ['documents', 'postgres', 'Batch API'],
])(
  '%s on %s keep the promises through each kind of kill',
  { tags: 'long', timeout: 600_000 },
  async ([scenario, ledger, done], context) => {
    context.skip(ledger === 'postgres' && !hasPostgres, NO_POSTGRES);
    const outcome = await runChaos({ scenario, ledger, seed: 7, kills: 3, workers: 1, signal: context.signal });
    expect(outcome.violations, describeOutcome(outcome)).toEqual([]);
    const killed = outcome.faults.filter(({ kind }) => kind === 'kill').map(({ target }) => target);
    expect(killed.sort()).toEqual(['both', 'engine', 'worker']);
    expect(outcome.tallies[done].length).toBeGreaterThan(0);
  },
);
