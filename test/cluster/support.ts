import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { connect } from '../../src/client/client.js';
import { acquireEngine } from '../../src/engine/engine.js';
import { sharedPostgres } from '../ledger/support.js';
import { modelServer, project } from '../support/cli.js';
import { hasPostgres, NO_POSTGRES } from '../support/postgres.js';

export const rows = (count, text = 'Receipt') =>
  Array.from({ length: count }, (_, n) => ({ id: `r${n}`, text: `${text} ${n}` }));

export const taskFor = ({ url }, changes = {}) => ({
  name: 'totals',
  model: 'openai-chat/simulated',
  baseUrl: url,
  prompt: '{{text}}',
  schema: { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] },
  maxOutputTokens: 100,
  prices: { input: 0, output: 1000 },
  ...changes,
});

/** Each worker has a key of its own, by which the simulated model's server knows it. */
export const keyOf = (name) => `secret-key-of-${name}`;
export const callerOf = ({ headers }) => headers.authorization.replace(`Bearer ${keyOf('')}`, '');

/** One Temporal server and one PostgreSQL for the calling file. Each test gets a ledger and a folder of its own. */
export function sharedCluster() {
  const postgres = sharedPostgres();
  const engineDir = mkdtempSync(join(tmpdir(), 'amends-cluster-'));
  let engine;
  afterAll(async () => {
    await (await engine)?.release();
    rmSync(engineDir, { recursive: true, force: true, maxRetries: 3 });
  });

  return async (context, script = {}, { env = {}, payloadCodecs } = {}) => {
    context.skip(!hasPostgres, NO_POSTGRES);
    engine ??= acquireEngine({ dataDir: engineDir });
    const ledgerUrl = await (await postgres()).createDatabase();
    const address = (await engine).connection.address;
    const server = await modelServer(script);
    const shared = { TEMPORAL_ADDRESS: address, AMENDS_LEDGER_URL: ledgerUrl, ...env };
    const folder = project({ 'task.json': taskFor(server) }, shared);
    const client = await connect({ dataDir: engineDir, ledgerUrl, payloadCodecs });
    onTestFinished(() => client.close());
    const task = join(folder.dir, 'task.json');

    async function worker(name, { args = ['task.json'], env = { OPENAI_API_KEY: keyOf(name) } } = {}) {
      const command = folder.start(['worker', ...args, '--data-dir', name], { env });
      await command.said(/Working on/);
      return command;
    }
    async function rest(job = 'totals') {
      for await (const _ of client.follow(job));
      return client.status(job);
    }
    return { server, folder, client, task, worker, rest, ledgerUrl };
  };
}
