import { strictEqual } from 'node:assert';
import { join } from 'node:path';
import { z } from 'zod';
import type { Status } from '../../src/core/item.js';
import { Server } from '../../src/engine/server.js';
import { defineTask } from '../../src/index.js';
import { simulated } from '../../src/testing.js';
import { start } from '../../worker/index.js';
import { now, secondsBetween } from '../harness/clock.js';
import type { Measure } from '../harness/measure.js';
import { digits } from '../harness/report.js';
import { tempFolder } from '../harness/scope.js';

const GROUP = { rule: 'schema', field: 'total' };
const FILLER = 'One article 1.00\n'.repeat(58);

/** One call a round. A row that says "smudged" is misread until a reviewer gives a hint. */
const task = defineTask({
  name: 'rate',
  model: simulated({ answer: ({ prompt, feedback }) => ({ total: prompt.includes('smudged') && !feedback ? -1 : 1 }) }),
  prompt: '{{text}}',
  schema: z.object({ total: z.number().positive() }),
  maxAttempts: 1,
  concurrency: 64,
  pauseWhen: { exhausted: 1 },
});

/** Does a row cost more when it goes to review, or comes back from there? */
export const reviewRate: Measure = {
  note: () => 'In `review-rate`, each row takes one call a round, and one worker runs all the jobs after a warm-up.',
  async run(scope, quick) {
    const size = quick ? 1000 : 3000;
    const dataDir = join(await tempFolder(scope), '.amends');
    scope.defer(() => new Server(dataDir).halt());
    const worker = await start({ dataDir, serve: 'nothing' });
    scope.defer(() => worker.close());

    /** Seconds from the start of `begin` until all of the job's rows have this status. */
    async function time(job: string, status: Status, begin: () => Promise<unknown>): Promise<number> {
      const startedAt = now();
      await begin();
      const { counts, total } = await worker.runJob(job, { signal: scope.signal });
      strictEqual(counts[status], total);
      return secondsBetween(startedAt, now());
    }
    const submit = (job: string, rows: number) => () =>
      worker.submit(
        task,
        Array.from({ length: rows }, (_, at) => ({ text: `${job} #${at}\n${FILLER}` })),
        { job },
      );

    await time('warm-up', 'accepted', submit('warm-up', 500));
    const accepting = await time('clear', 'accepted', submit('clear', size));
    const reviewing = await time('smudged', 'in_review', submit('smudged', size));
    const retrying = await time('smudged', 'accepted', () =>
      worker.client.review.decideGroup('smudged', GROUP, { action: 'retry', by: 'bench', hint: 'Look again.' }),
    );

    const rows = `${digits(size)} rows`;
    return [
      {
        label: `Time to send ${rows} to review, against accepting them`,
        value: reviewing / accepting,
        unit: '×',
        target: { atMost: 1.3 },
      },
      {
        label: `Rate of a group's retry of ${rows}, against a job's`,
        value: accepting / retrying,
        unit: '×',
        target: { atLeast: 0.8 },
      },
      { label: `Accepting ${rows}`, value: accepting, unit: 's' },
      { label: `Sending ${rows} to review`, value: reviewing, unit: 's' },
      { label: `Retrying ${rows} as a group`, value: retrying, unit: 's' },
    ];
  },
};
