import { accessSync, chmodSync, constants, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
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

  const inMemory = folderInMemory();
  if (inMemory) process.env.TMPDIR = inMemory;
  // Temporal's server needs less CPU with more memory and one thread.
  process.env.GOGC = '400';
  process.env.GOMAXPROCS = '1';

  const dataDir = mkdtempSync(join(tmpdir(), 'amends-temporal-'));
  process.env.TEST_CODE_CACHE = mkdtempSync(join(dataDir, 'code-'));
  const [engine, postgres] = await Promise.all([acquireEngine({ dataDir }), hasPostgres ? startPostgres() : undefined]);
  process.env.TEMPORAL_ADDRESS = engine.connection.address;
  process.env.TEST_POSTGRES_URL = postgres?.url ?? '';

  return async () => {
    await Promise.all([engine.release(), postgres?.stop()]);
    rmSync(inMemory ?? dataDir, { recursive: true, force: true, maxRetries: 3 });
  };
}

/** Syncing to disk takes a tenth of the tests' time. They need room, and some run programs from their folders. */
function folderInMemory() {
  let folder: string | undefined;
  try {
    const { bavail, bsize } = statfsSync('/dev/shm');
    if (bavail * bsize < 4 * 2 ** 30) return undefined;
    folder = mkdtempSync('/dev/shm/amends-');
    // PostgreSQL may run as another user.
    chmodSync(folder, 0o1777);
    writeFileSync(join(folder, 'program'), '', { mode: 0o700 });
    accessSync(join(folder, 'program'), constants.X_OK);
    return folder;
  } catch {
    if (folder) rmSync(folder, { recursive: true });
    return undefined;
  }
}
