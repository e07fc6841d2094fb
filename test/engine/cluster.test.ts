import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.js';
import { acquireEngine, usesCluster } from '../../src/engine/engine.js';
import { scratch } from '../support/scratch.js';
import { acquire, clientOf, startWorkflow, statusOf } from './support.js';

test('only an explicit setting selects a cluster', () => {
  expect(usesCluster({ TEMPORAL_ADDRESS: '', TEMPORAL_NAMESPACE: 'other' })).toBe(false);
  expect(usesCluster({ TEMPORAL_PROFILE: 'prod' })).toBe(true);
});

test('TEMPORAL_ADDRESS reaches an existing server, which is neither started nor stopped', async () => {
  const existing = await acquire(scratch());
  const dataDir = join(scratch(), 'unused');
  const env = { TEMPORAL_ADDRESS: existing.connection.address, TEMPORAL_API_KEY: '' };
  const engine = await acquireEngine({ dataDir, env });
  expect(engine).toMatchObject({ kind: 'cluster', namespace: 'default' });
  await startWorkflow(await clientOf(engine), 'remote');
  await engine.release();
  expect(await statusOf(await clientOf(existing), 'remote')).toBe('RUNNING');
  expect(existsSync(dataDir)).toBe(false);
});

test('a profile gives the address, namespace, key and headers, and variables override it', async () => {
  const dataDir = scratch();
  const file = join(dataDir, 'temporal.toml');
  writeFileSync(file, '[profile.prod]\naddress="127.0.0.1:1"\nnamespace="a"\napi_key="k"\ngrpc_meta={team="x"}');
  const env = { TEMPORAL_CONFIG_FILE: file, TEMPORAL_PROFILE: 'prod', TEMPORAL_NAMESPACE: 'b' };
  expect(await acquireEngine({ dataDir, env })).toMatchObject({
    namespace: 'b',
    connection: { address: '127.0.0.1:1', apiKey: 'k', tls: true, metadata: { team: 'x' } },
  });

  const unknown = acquireEngine({ dataDir, env: { ...env, TEMPORAL_PROFILE: 'staging' } });
  await expect(unknown).rejects.toThrow(UsageError);
  await expect(unknown).rejects.toThrow("'staging' not found");
});

test('a malformed profile file is refused without quoting its key', async () => {
  const dataDir = scratch();
  const file = join(dataDir, 'temporal.toml');
  writeFileSync(file, '[profile.default]\napi_key="very-secret"\naddress=');
  const error = await acquireEngine({ dataDir, env: { TEMPORAL_CONFIG_FILE: file } }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).not.toContain('very-secret');
});
