import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { acquireEngine, ensureTemporal } from '../../src/engine/engine.js';
import { hasPostgres, startPostgres } from './postgres.js';

/** Starts the one Temporal server and the one PostgreSQL that the system tests share. */
export default async function setup() {
  // A developer's own cluster must never receive the tests' workflows.
  for (const name of Object.keys(process.env)) if (name.startsWith('TEMPORAL_')) delete process.env[name];
  // Pinned for the tests that change HOME or PATH.
  process.env.AMENDS_TEMPORAL_PATH = await ensureTemporal({ log: console.error });

  // Temporal's server, given more memory, spends less time collecting garbage.
  process.env.GOGC = '400';

  const dataDir = mkdtempSync(join(tmpdir(), 'amends-temporal-'));
  const [engine, postgres] = await Promise.all([acquireEngine({ dataDir }), hasPostgres ? startPostgres() : undefined]);
  process.env.TEMPORAL_ADDRESS = engine.connection.address;
  process.env.TEST_POSTGRES_URL = postgres?.url ?? '';

  return async () => {
    await Promise.all([engine.release(), postgres?.stop()]);
    rmSync(dataDir, { recursive: true, force: true, maxRetries: 3 });
  };
}
