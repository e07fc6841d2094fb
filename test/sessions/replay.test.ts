import { readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, expect, test } from 'vitest';
import { workflowBundle } from '../../worker/bundle.js';
import { historyFile } from './histories.js';

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR') }));

test.each(['session', 'turn'])('a recorded %s with a held call replays on this code', async (kind) => {
  const { workflowId, history } = JSON.parse(readFileSync(historyFile(kind), 'utf8'));
  const replay = Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, history, workflowId);
  await expect(replay).resolves.toBeUndefined();
});
