import { STATUSES, type Status } from '../../src/core/item.js';
import { sum } from '../../src/core/lists.js';
import { count, dollars } from '../../src/core/text.js';
import type { JobStatus } from '../../src/core/views.js';
import type { Globals } from '../command.js';
import { withFlags } from '../flags/wording.js';
import { describeBatches, describeStillOpen } from './batches.js';
import { certifyCommand, describeCertifying } from './certificates.js';
import { describeLearned } from './learned.js';
import { colors, duration, figure, note, percent, suggest, table } from './output.js';

const STATES: Record<JobStatus['state'], string> = {
  open: 'in progress',
  sampled: 'pilot done',
  paused: 'paused',
  cancelled: 'cancelled',
  in_review: 'waiting for review',
  done: 'done',
};

export function describeState({ state, working, counts }: JobStatus): string {
  return state === 'open' && counts.pending > 0 && !working ? 'stopped' : STATES[state];
}

/** A job's counts and spend, for a person. */
export function describeJob(status: JobStatus): string[] {
  const { job, state, total, counts, flagged, audit, secondsLeft, pause } = status;
  const remarks: Partial<Record<Status, string>> = {
    accepted: describePasses(status),
    pending: secondsLeft === null ? '' : `about ${duration(secondsLeft)} left`,
    ...(state === 'sampled' && { pending: 'until it is run without --sample' }),
  };
  const rows = STATUSES.filter((each) => counts[each] > 0).map((each) => [
    each.replace('_', ' '),
    figure(counts[each]),
    remarks[each] ?? '',
  ]);

  return [
    colors.bold(`${job}: ${count(total, 'item')}, ${describeState(status)}`),
    ...table(rows, '  '),
    ...describeCost(status),
    status.run && `This run: ${dollars(status.run.spentUsd)} of its budget of ${dollars(status.run.budgetUsd)}`,
    ...describeBatches(status.batches),
    flagged > 0 &&
      `Flagged: ${count(flagged, 'accepted value')} lost something on a retry, changed to something that is not in the source, or came from a document that was not read in full. See "flags" in the results.`,
    audit?.interval &&
      `Audit: ${audit.wrong} of ${figure(audit.checked)} wrong, so an error rate of ${percent(audit.interval[0])} to ${percent(audit.interval[1])} (95%)`,
    ...describeCertifying(status),
    ...(status.learned ? describeLearned(status.learned) : []),
    status.refusal && `${colors.yellow('Waits:')} ${withFlags(status.refusal)}`,
    status.reviewRetries?.state === 'no_worker' &&
      `${count(status.reviewRetries.pending, "reviewer's retry waits", "reviewers' retries wait")}. ${withFlags(status.reviewRetries.reason ?? '')}`,
    status.simulated && colors.yellow('The model is simulated: these replies came from no real model.'),
    status.trouble && `${colors.yellow('Held up:')} ${status.trouble}.`,
    pause && `${colors.yellow('Paused:')} ${withFlags(pause.message)}`,
  ].filter((line) => typeof line === 'string');
}

function describePasses({ passedAtAttempt: [atFirst = 0, ...later], counts }: JobStatus): string {
  const corrected = sum(later);
  const withReviewers = atFirst + corrected - counts.accepted;
  const passes = `${figure(atFirst)} at the first attempt, ${figure(corrected)} corrected by feedback`;
  if (withReviewers <= 0) return passes;
  return `of ${figure(atFirst + corrected)} that passed (${passes}); ${figure(withReviewers)} went to a reviewer`;
}

function describeCost({ costUsd, knownUsd, lostUsd, budgetUsd, unmetered }: JobStatus): string[] {
  const isPartlyPriced = costUsd === null && knownUsd > 0;
  const unknown = unmetered > 0 ? 'unknown' : 'unknown (the model had no price)';
  const cost = costUsd !== null || isPartlyPriced ? dollars(knownUsd) : unknown;
  const budget = budgetUsd === null ? '' : ` of a budget of ${dollars(budgetUsd)}`;
  const lost = lostUsd > 0 ? `, and up to ${dollars(lostUsd)} for calls whose cost is unknown` : '';
  return [
    `Cost: ${cost}${budget}${lost}`,
    isPartlyPriced && 'The cost and the budget leave out the calls that were made while their model had no price.',
    unmetered > 0 && `The cost leaves out ${count(unmetered, 'reply', 'replies')} that came without usage.`,
  ].filter((line) => typeof line === 'string');
}

/** Says which provider batches go on when the command ends, if any do. */
export function noteOpenBatches(globals: Globals, { job, batches }: JobStatus): void {
  const said = describeStillOpen(batches, suggest(globals, 'resume', job), suggest(globals, 'cancel', job));
  if (said) note(said);
}

/** The commands that take the job further. */
export function nextSteps(globals: Globals, status: JobStatus): string[] {
  const { job, counts, state, pause, uncertified, run } = status;
  if (pause?.code === 'unfinished') return [];
  const steps = [
    counts.in_review > 0 && [suggest(globals, 'review'), `decide the ${count(counts.in_review, 'item')} in review`],
    counts.pending === 0 &&
      uncertified > 0 && [certifyCommand(globals, status), 'prove how few of the results are wrong'],
    counts.failed > 0 && [suggest(globals, 'retry', job, '--status', 'failed'), 'ask again for those that failed'],
    counts.cancelled > 0 && [
      suggest(globals, 'retry', job, '--status', 'cancelled'),
      'take up those that were cancelled',
    ],
    state === 'paused' &&
      (pause?.code === 'budget' && !run
        ? [suggest(globals, 'resume', job, '--budget', '<usd>'), 'go on under a higher budget']
        : [suggest(globals, 'resume', job), 'go on, as the same "run" command also does']),
    state !== 'paused' && [suggest(globals, 'report', job), 'see what failed, and what the retries cost and gained'],
  ];
  return [
    'Next:',
    ...table(
      steps.filter((step) => step !== false),
      '  ',
    ),
  ];
}
