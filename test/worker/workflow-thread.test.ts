import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { start } from '../../worker/index.js';
import { modelServer } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { numberOf, right, rows, totalsTask, wrong } from '../support/totals.js';
import { ownThreads } from '../support/warm-threads.js';

test("a worker's jobs and reviews share one thread, which is replaced if it dies and ends with the worker", async () => {
  ownThreads();
  const threads = [];
  const note = (thread) => threads.push({ thread, exited: once(thread, 'exit') });
  process.on('worker', note);
  onTestFinished(() => void process.off('worker', note));
  const server = await modelServer({ answer: (call) => (numberOf(call) === 1 ? wrong(call) : right(call)) });
  const worker = await start({ dataDir: scratch(), serve: 'nothing', onEvent() {} });
  onTestFinished(() => worker.close());
  async function run(job) {
    await worker.submit(totalsTask(server), rows(3), { job });
    expect((await worker.runJob(job)).counts).toMatchObject({ accepted: 2, in_review: 1 });
  }

  await run('first');
  // The watchdog over users' code has a thread too, unless an earlier test started it.
  const before = threads.length;
  await run('second');
  expect(threads).toHaveLength(before);

  await threads[0].thread.terminate();
  await run('third');
  expect(threads).toHaveLength(before + 1);
  await worker.close();
  await threads.at(-1).exited;
});
