import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { onTestFinished, vi } from 'vitest';
import { acquireEngine } from '../../src/engine/engine.js';
import { processesWith } from '../../src/engine/processes.js';

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

export const recordOf = (dataDir) => JSON.parse(readFileSync(join(dataDir, 'engine', 'server.json'), 'utf8'));

/** The pids of the servers that were started for this data directory. */
export const serversOf = (dataDir) =>
  processesWith(JSON.stringify(join(dataDir, 'engine')).slice(1)).map(({ pid }) => pid);

export async function acquire(dataDir, options = {}) {
  const engine = await acquireEngine({ dataDir, ...options });
  onTestFinished(() => engine.release());
  return engine;
}

/** Another process that acquires the engine. */
export function holder(dataDir) {
  const child = fork(join(__dirname, 'holder.mjs'), [dataDir], { execArgv: [] });
  const exited = once(child, 'exit').then(([code]) => code);
  const end = (how) => {
    if (how === 'kill') child.kill('SIGKILL');
    else child.send(how);
    return exited;
  };
  onTestFinished(() => end('kill'));
  return { ready: once(child, 'message').then(([connection]) => connection), end };
}

/** Leaves a server running with no lease on it, and returns its pid. */
export async function orphan(dataDir) {
  const command = holder(dataDir);
  await command.ready;
  await command.end('kill');
  return recordOf(dataDir).pid;
}

export async function clientOf({ connection: options, namespace }) {
  const connection = await Connection.connect(options);
  onTestFinished(() => connection.close());
  return new Client({ connection, namespace });
}

export const startWorkflow = (client, workflowId) => client.workflow.start('any', { workflowId, taskQueue: 'tests' });

export const statusOf = async (client, id) => (await client.workflow.getHandle(id).describe()).status.name;
