import { beforeEach, describe, onTestFinished } from 'vitest';
import { NO_USAGE } from '../../src/core/conversation.js';
import { addItems } from '../../src/ledger/items/intake.js';
import { findJob, saveJob } from '../../src/ledger/jobs/jobs.js';
import { openLedger } from '../../src/ledger/ledger.js';
import { createDatabase, hasPostgres, NO_POSTGRES } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';

/** Declares the same tests for each database. `place` gives the options of a ledger that does not exist yet. */
export function onBothDatabases(declare) {
  describe('SQLite', () => declare(async () => ({ dataDir: scratch() })));
  describe('PostgreSQL', () => {
    beforeEach((context) => {
      context.skip(!hasPostgres, NO_POSTGRES);
      context.skip(!process.env.TEST_POSTGRES_URL, 'Only a run with system tests starts a PostgreSQL');
    });
    declare(async () => ({ dataDir: scratch(), url: await createDatabase() }));
  });
}

export async function open(options) {
  const ledger = await openLedger(options);
  onTestFinished(() => ledger.close());
  return ledger;
}

export const JOB = 'job-key';

/** A ledger with one job, whose items have these ids. */
export async function withJob(options, ids = ['a', 'b', 'c'], limits = {}) {
  const ledger = await open(options);
  await ledger.write(async (db) => {
    await saveJob(db, {
      ...{ key: JOB, ledger: ledger.key, name: 'receipts', reviewQueue: 'reviews' },
      ...{
        taskName: 'receipts',
        taskVersion: 'v1',
        taskPath: null,
        settings: {},
        spec: { concurrency: 100, budgetUsd: null, models: [], ...limits },
      },
    });
    await addItems(
      db,
      JOB,
      ids.map((id) => ({ id, row: { text: id }, hash: 'hash' })),
    );
  });
  const run = (query, ...args) => ledger.write((db) => query(db, ...args));
  return { ledger, read: ledger.read, run, job: () => findJob(ledger.read, { key: JOB }) };
}

export const attempt = (seq, number = 1) => ({ job: JOB, seq, round: 1, number });

export const claim = (seq, worker, more = {}) => ({
  ...{ job: JOB, seq, round: 1, key: '1/1', pool: 'models', worker, ticket: `${worker}/${seq}` },
  ...{ revision: 1, worstCaseUsd: 0, itemBudgetUsd: null, work: 'bulk' },
  ...more,
});

export const recording = (seq, worker, text, costUsd = 0) => ({
  ...attempt(seq),
  ...{ key: '1/1', purpose: 'attempt', taskName: 'receipts', askedBy: 'v1' },
  ...{ ticket: `${worker}/${seq}`, durationMs: 1.5, simulated: true },
  reply: {
    ...{ kind: 'model', model: 'simulated', finish: 'done', costUsd },
    parts: [{ type: 'text', text }],
    usage: { ...NO_USAGE, inputTokens: 10, outputTokens: 2 },
  },
});

export const opinionsIn = (db) => db.selectFrom('opinions').selectAll().orderBy('seq').orderBy('revision').execute();
