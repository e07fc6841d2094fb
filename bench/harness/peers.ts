import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../../test/support/postgres.js';
import { launch, type Program, ROOT } from './programs.js';
import { startRedis } from './redis.js';
import type { Scope } from './scope.js';
import type { Trial } from './trial.js';

const PEERS = join(ROOT, 'bench/peers');

export async function plainLoop(trial: Trial): Promise<Program> {
  return launchPeer(trial, 'plain.mjs');
}

export async function dbos(trial: Trial): Promise<Program> {
  const postgres = await startPostgres();
  trial.defer(() => postgres.stop());
  return launchPeer(trial, 'dbos.mjs', postgres.url);
}

export async function bullmq(trial: Trial): Promise<Program> {
  return launchPeer(trial, 'bullmq.mjs', await startRedis(trial, trial.folder));
}

function launchPeer(trial: Trial, script: string, storeUrl = ''): Program {
  const { folder, input, output, model, concurrency } = trial;
  const args = [join(PEERS, script), input, output, model.url, String(concurrency), storeUrl];
  return launch(trial, process.execPath, args, { cwd: folder });
}

/** Installs the peers' packages, unless each is already there at its locked version. */
export async function installPeers(scope: Scope): Promise<void> {
  const { packages } = readJson('package-lock.json');
  const names = Object.keys(readJson('package.json').dependencies);
  if (names.every((name) => installedVersion(name) === packages[`node_modules/${name}`].version)) return;
  console.error("Installing the peers' packages in bench/peers.");
  const shell = process.platform === 'win32';
  await launch(scope, 'npm', ['ci', '--ignore-scripts', '--no-audit'], { cwd: PEERS, shell }).ended;
}

export function installedVersion(name: string): string | undefined {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(join(PEERS, manifest)) ? readJson(manifest).version : undefined;
}

function readJson(path: string): ReturnType<typeof JSON.parse> {
  return JSON.parse(readFileSync(join(PEERS, path), 'utf8'));
}
