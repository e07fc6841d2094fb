import type { Command } from 'commander';
import { sumBy } from '../../src/core/lists.js';
import { count, messageOf } from '../../src/core/text.js';
import { action, addCommand, type Globals, withWorker } from '../command.js';
import { interruption, untilAborted } from '../interrupt.js';
import { addPageFlags, type PageFlags, servePage } from '../page.js';
import { note, print, stderrColors } from '../print/output.js';
import { addDecisions } from './review-decide.js';
import { addReviewHistory } from './review-history.js';
import { addInvitations } from './review-invite.js';
import { addReviewList } from './review-list.js';

export function addReview(program: Command): void {
  const review = addCommand(
    program,
    'review',
    'serve the review page, or decide from here',
    'review --port 4400',
    'review list receipts',
  );
  addPageFlags(review).option('--task <file>', "the task's file, if it has moved").action(action(serve));
  addReviewList(review);
  addDecisions(review);
  addReviewHistory(review);

  // Commander hands a command's options down, but those of the page mean nothing to these.
  const inherited = [...review.options.filter(({ long }) => long === '--task'), ...program.options];
  for (const command of review.commands)
    command.configureHelp({ showGlobalOptions: true, visibleGlobalOptions: () => inherited });
  addInvitations(review);
}

function serve(flags: Globals & PageFlags & { task?: string }): Promise<void> {
  return withWorker(
    flags,
    { serve: 'reviews', create: true, tasks: flags.task ? [flags.task] : [] },
    async (worker) => {
      const signal = interruption('Stopping. The items go on waiting.');
      const jobs = (await worker.client.jobs()).filter(({ counts }) => counts.in_review > 0);
      const page = await servePage(worker, flags);
      try {
        const [uiUrl] = await Promise.all([worker.uiUrl(), ...jobs.map(({ job }) => worker.serveReviews(job))]);
        const waiting = sumBy(jobs, ({ counts }) => counts.in_review);
        print(flags, { url: page.url, waiting }, () => `Review page: ${page.url}`);
        note(
          `${count(waiting, 'item waits', 'items wait')}. Anyone with this link can decide them. Ctrl-C stops the page.`,
        );
        if (uiUrl) note(stderrColors.dim(`Temporal's UI: ${uiUrl}`));
        for (const { job } of jobs)
          await worker
            .checkKeys(job)
            .catch((error) =>
              note(`Retries in job "${job}" will wait for a worker that can make them. ${messageOf(error)}`),
            );
        await untilAborted(signal);
      } finally {
        await page.close();
      }
    },
  );
}
