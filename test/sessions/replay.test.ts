import { readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { workflowBundle } from '../../worker/bundle.js';
import { historyFile } from './histories.js';

test.each(['session', 'turn'])('a recorded %s with a held call replays on this code', async (kind) => {
  const { workflowId, history } = JSON.parse(readFileSync(historyFile(kind), 'utf8'));
  const replay = Worker.runReplayHistory({ workflowBundle: await workflowBundle() }, history, workflowId);
  await expect(replay).resolves.toBeUndefined();
});
