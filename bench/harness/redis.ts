import { spawnSync } from 'node:child_process';
import { UsageError } from '../../src/core/errors.js';
import { freePorts, LOOPBACK } from '../../src/engine/loopback.js';
import { launch } from './programs.js';
import type { Scope } from './scope.js';

/** Redis' usual durable setting. Unlike the other stores here, it may lose the last second when the power fails. */
export const REDIS_PERSISTENCE = ['--appendonly', 'yes', '--appendfsync', 'everysec'];

export function redisVersion(): string {
  const version = /v=(\S+)/.exec(spawnSync('redis-server', ['--version'], { encoding: 'utf8' }).stdout ?? '')?.[1];
  if (version) return version;
  throw new UsageError(
    'BullMQ needs redis-server on PATH. Install it with "apt-get install redis-server", "brew install redis", ' +
      "or conda-forge's package redis-server.",
  );
}

/** A throwaway Redis on a free loopback port. Returns its URL. */
export async function startRedis(scope: Scope, folder: string): Promise<string> {
  const { port } = await freePorts();
  const args = ['--bind', LOOPBACK, '--port', String(port), '--dir', folder, '--save', '', ...REDIS_PERSISTENCE];
  const { child, during } = launch(scope, 'redis-server', args);
  let log = '';
  await during(
    new Promise<void>((resolve) =>
      child.stdout?.on('data', (text) => {
        log += text;
        if (log.includes('Ready to accept connections')) resolve();
      }),
    ),
  );
  return `redis://${LOOPBACK}:${port}`;
}
