import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { distPath } from '../../src/engine/package-root.js';
import { serveReviews } from '../../web/server/serve.js';
import { start } from '../../worker/index.js';
import { createDatabase } from '../support/postgres.js';
import { receiptsTask } from './receipts.js';

/** A PNG of one pixel. */
export const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/**
 * A real worker and review server, for the calling tests. With `postgres`, the ledger is there, and a second worker
 * shares the work.
 */
export function useDesk({ postgres = false } = {}) {
  const tasks = [];
  let dataDir;
  let ledgerUrl;
  let worker;
  let second;

  async function open(options) {
    worker = await start({ dataDir, ledgerUrl, tasks, serve: 'reviews' });
    if (postgres) second = await start({ dataDir: join(dataDir, 'second'), ledgerUrl, tasks, serve: 'reviews' });
    desk.worker = worker;
    desk.client = worker.client;
    desk.server = await desk.serve({ token: 'test-token', ...options });
  }

  async function close() {
    await desk.server?.close();
    await Promise.all([worker?.close(), second?.close()]);
  }

  const desk = {
    worker: undefined,
    client: undefined,
    server: undefined,

    /** Another server beside the desk's own. The caller closes it. */
    serve(options = {}) {
      const checkDraft = worker.checkDraft.bind(worker);
      return serveReviews({ client: worker.client, checkDraft, pageDir: distPath('page'), ...options });
    },

    /**
     * Runs a job of the receipts task until only reviews are left, and gives its name. The tasks share a name, and so one
     * Temporal worker for their reviews.
     */
    async run(input, overrides = {}, job = `receipts-${tasks.length + 1}`) {
      const task = receiptsTask(overrides);
      tasks.push(task);
      await worker.submit(task, input, { job });
      await second?.prepare(job, { task });
      await Promise.all([worker.runJob(job), second?.runJob(job)]);
      return job;
    },

    /** Stops the server and the worker, and starts them again on the same port. */
    async restart(meanwhile) {
      await close();
      await meanwhile().finally(() => open({ port: desk.server.port }));
    },
  };

  beforeAll(async () => {
    if (postgres) ledgerUrl = await createDatabase();
    dataDir = mkdtempSync(join(tmpdir(), 'amends-web-'));
    return open({});
  });
  afterAll(async () => {
    await close();
    rmSync(dataDir, { recursive: true, force: true, maxRetries: 3 });
  });
  return desk;
}
