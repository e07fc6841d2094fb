import { ok } from 'node:assert';
import { join } from 'node:path';
import { z } from 'zod';
import { distPath } from '../../src/engine/package-root.js';
import { Server } from '../../src/engine/server.js';
import { now, secondsBetween } from '../harness/clock.js';
import type { Measure } from '../harness/measure.js';
import { digits } from '../harness/report.js';
import { tempFolder } from '../harness/scope.js';
import { answerTo, isShopMisread, numberIn, receiptLine } from '../review/receipts.js';

const REVIEWERS = ['ana', 'ben', 'cy', 'di'];

type Library = typeof import('../../src/index.js') &
  typeof import('../../src/testing.js') &
  typeof import('../../src/client/index.js') &
  typeof import('../../worker/index.js');

/** As users get it. The source, which this file would be given, runs more slowly. */
async function builtLibrary(): Promise<Library> {
  const entries = ['src/index.js', 'src/testing.js', 'src/client/index.js', 'worker/index.js'];
  return Object.assign({}, ...(await Promise.all(entries.map((entry) => import(distPath(entry))))));
}

/** One shop in ten is misread, which no rule notices. Nothing in the job `smudged` fits the schema. */
function taskFor({ defineTask, simulated }: Library, name: 'misread' | 'smudged') {
  function answer({ prompt }: { prompt: string }): object {
    const number = numberIn(prompt);
    return name === 'smudged' ? {} : { ...answerTo(number), ...(isShopMisread(number) && { shop: 'Zzyzx' }) };
  }
  const schema = z.object({ shop: z.string(), total: z.number() });
  const limits = { maxAttempts: 1, concurrency: 64, pauseWhen: { exhausted: 1 } };
  return defineTask({ name, model: simulated({ answer }), prompt: '{{text}}', schema, ...limits });
}

/** How many decisions a second can Amends take, if reviewers need no time to think? */
export const certifyRate: Measure = {
  note: () => 'In `certify-rate`, the reviewers make the calls that the page makes, in the process of the worker.',
  async run(scope, quick) {
    const size = quick ? 300 : 2000;
    const dataDir = join(await tempFolder(scope), '.amends');
    scope.defer(() => new Server(dataDir).halt());
    const library = await builtLibrary();
    const worker = await library.start({ dataDir, serve: 'nothing' });
    scope.defer(() => worker.close());
    const rows = Array.from({ length: size }, (_, at) => JSON.parse(receiptLine(at + 1)));
    const approval = (id: string, by: string) => ({ action: 'approve', by, value: answerTo(Number(id)) }) as const;

    /** Runs a job, and gives the rate of `decideAll`, which returns how many decisions it has made. */
    async function rateOf(job: 'misread' | 'smudged', decideAll: () => Promise<number>): Promise<number> {
      await worker.submit(taskFor(library, job), rows, { job });
      await worker.runJob(job, { signal: scope.signal });
      if (job === 'misread') await worker.client.certify(job, { maxError: 0.01 });
      await worker.serveReviews(job);
      const startedAt = now();
      const decided = await decideAll();
      const seconds = secondsBetween(startedAt, now());
      ok((await worker.client.status(job)).counts.in_review === 0, `Items of "${job}" still wait.`);
      return decided / seconds;
    }

    const certifying = await rateOf('misread', async () => {
      const { review } = worker.client;
      let decided = 0;
      async function work(by: string): Promise<void> {
        const next = () => review.next('misread', { by });
        // A reviewer finds nothing free while the others have a step's last questions, and then asks again.
        while ((await worker.client.progress('misread')).counts.in_review > 0)
          for (let item = await next(); item; item = await next(), decided++)
            ok(
              (await review.decide('misread', item.id, { ...approval(item.id, by), revision: item.revision })).applied,
            );
      }
      await Promise.all(REVIEWERS.map(work));
      return decided;
    });

    const client = await library.connect({ dataDir });
    scope.defer(() => client.close());
    const withoutCode = await rateOf('smudged', async () => {
      const outcomes = await Promise.all(
        rows.map(({ id }) => client.review.decide('smudged', id, approval(id, 'ana'))),
      );
      return outcomes.filter(({ applied }) => applied).length;
    });

    const job = `${digits(size)} rows`;
    return [
      { label: `Fetched and decided by four reviewers while certifying ${job}`, value: certifying, unit: 'items/s' },
      { label: `Approved at once by a client without the task, ${job}`, value: withoutCode, unit: 'items/s' },
      {
        label: 'Rate of approvals by a client without the task, against four reviewers who certify',
        value: withoutCode / certifying,
        unit: '×',
        target: { atLeast: 1 },
      },
    ];
  },
};
