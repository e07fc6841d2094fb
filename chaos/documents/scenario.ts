import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EXIT } from '../../cli/exit-codes.js';
import { type Client, connect } from '../../src/client/client.js';
import { packageRoot } from '../../src/engine/package-root.js';
import { openLedgerOf } from '../../src/jobs/backend.js';
import { operationState } from '../../src/ledger/jobs/operations.js';
import { Checkers } from '../checkers.js';
import { Looks } from '../looks.js';
import { CHECKER, KEY_PREFIX } from '../model.js';
import type { Rig } from '../rig.js';
import type { Scenario } from '../scenario.js';
import { lostIn } from '../spend.js';
import { type Evidence, type JobRecord, violationsIn } from './checks.js';
import { startProvider } from './provider.js';
import { MAX_ERROR, ROWS, SAMPLE, textOf, trueEntries } from './truth.js';

const taskFile = (name: string): string => join(packageRoot(), 'chaos', 'documents', name);

/**
 * One job after another, each from loading to its certificate. Every other one goes by provider batches. The
 * checks of one are answered under `amends review` while the next begins.
 */
export async function startDocuments(rig: Rig, seed: number): Promise<Scenario> {
  const provider = await startProvider(seed);
  const ledger = await openLedgerOf({ dataDir: rig.dataDir, ledgerUrl: rig.ledgerUrl, create: true });
  const client = await connect({ dataDir: rig.dataDir, ledgerUrl: rig.ledgerUrl });
  const jobs: string[] = [];
  const checkers = new Checkers(rig.clients, seed);
  const finished: string[] = [];
  let commands: { name: string; args: string[] }[] = [];
  const looks = new Looks();
  let batchActionsAtStart = 0;

  function beginJob(): void {
    const job = `lap-${jobs.length + 1}`;
    const byBatch = (seed + jobs.push(job)) % 2 === 0;
    const rows = Array.from({ length: ROWS }, (_, at) => ({ id: String(at + 1), text: textOf(job, String(at + 1)) }));
    writeFileSync(join(rig.dir, 'rows.json'), JSON.stringify(rows));
    const run = ['run', taskFile('task.ts'), 'rows.json', '--job', job, '--sample', String(SAMPLE), '--budget', '100'];
    // So high a certainty that the bound's own risk cannot look like a violation.
    const target = ['--max-error', String(MAX_ERROR), '--certainty', '0.999999'];
    commands = [
      byBatch
        ? { name: 'batches', args: [...run, '--delivery', 'batch', '--batch-poll', '300ms'] }
        : { name: 'run', args: run },
      { name: 'cancel', args: ['cancel', job] },
      { name: 'recheck', args: ['recheck', job, taskFile('changed-task.ts'), '--apply'] },
      { name: 'certify', args: ['certify', job, ...target, '--by-model', `openai-compatible/${CHECKER}`] },
    ];
  }

  /** People give the truth blind, and approve all that they are shown. */
  async function check(job: string): Promise<void> {
    await checkers.clear(job, ({ id, review }) => [
      { action: 'approve', value: review?.blind.length ? { entries: trueEntries(job, id) } : undefined },
    ]);
    finished.push(job);
  }

  async function operationUnderWay(): Promise<string | undefined> {
    const state = await operationState(ledger.read, jobs.at(-1) ?? '').catch(() => undefined);
    return state?.locked ? state.operation?.kind : undefined;
  }

  return {
    task: taskFile('task.ts'),
    standing: { review: ['review'] },
    environment: () => ({
      CHAOS_MODEL_URL: provider.url,
      // One key for all, since a batch can be seen only with the key that sent it.
      OPENAI_COMPATIBLE_API_KEY: `${KEY_PREFIX}of-all`,
      // A private engine encrypts its histories, so the search for keys would find none there.
      AMENDS_OPEN_ENGINE: '1',
    }),

    async next(last) {
      const done = last?.exit?.code === EXIT.done ? commands.shift() : undefined;
      if (done?.name === 'certify') rig.clients.begin(check(jobs.at(-1) as string));
      if (commands.length === 0 && !provider.troubles.calm) beginJob();
      batchActionsAtStart = provider.batchActions.length;
      return commands[0]?.args;
    },

    async steps() {
      const operation = await operationUnderWay();
      if (operation) looks.see(`${operation} ${jobs.length}`);
      return provider.calls.length + provider.batchActions.length + checkers.applied + looks.steps;
    },

    async underWay({ life }) {
      if (life.role !== commands[0]?.args[0]) return [];
      const work = (await operationUnderWay()) ?? (provider.batchActions.length > batchActionsAtStart && 'batch');
      return work ? [work] : [];
    },

    calm() {
      provider.troubles.calm = true;
    },

    async judge(aftermath) {
      const { calls, batchActions } = provider;
      const recorded = await rig.recordedMarks();
      const evidence: Evidence = { seed, calls, ...aftermath, recorded, jobs: await readJobs(client, finished) };
      const tallies = {
        Jobs: evidence.jobs.map(({ certificate }) => certificate?.state ?? 'uncertified'),
        Calls: calls.map(({ route, outcome }) => `${route} ${outcome}`),
        'Batch API': batchActions,
        Lost: Array.from(lostIn(calls), () => 'never recorded, and asked again'),
      };
      return { evidence, violations: violationsIn(evidence), tallies };
    },

    async close() {
      await Promise.all([provider.close(), ledger.close(), client.close()]);
    },
  };
}

/** The jobs as a user's own program would read them. */
async function readJobs(client: Client, names: string[]): Promise<JobRecord[]> {
  const jobs: JobRecord[] = [];
  for (const name of names) {
    const results: JobRecord['results'] = [];
    for await (const { id, status, value } of client.results(name)) results.push({ id, status, value });
    jobs.push({ ...(await client.report(name)), results });
  }
  return jobs;
}
