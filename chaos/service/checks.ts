import { isDeepStrictEqual } from 'node:util';
import { hasValue } from '../../src/core/item.js';
import { groupBy } from '../../src/core/lists.js';
import { saysUnread } from '../../src/core/review.js';
import type { ItemDetail } from '../../src/core/views.js';
import type { Report } from '../../src/jobs/report/report.js';
import { agreesWithReviewers, type Sent } from '../decisions.js';
import type { Life } from '../rig.js';
import { saysUnreachable, type Violation, violationsBy } from '../scenario.js';
import { everyCallCounts, nothingBoughtTwice, type Spend } from '../spend.js';
import { HIDDEN, kindOf, TERMS } from './documents.js';
import type { ServiceCall } from './provider.js';
import {
  type Answer,
  isSmudged,
  MAX_ATTEMPTS,
  MAX_ERROR,
  rightTotal,
  TASK,
  textOf,
  type Unit,
  wrongAnswers,
} from './truth.js';
import type { Result } from './users.js';

export type ItemRecord = Result & Pick<ItemDetail, 'attempts' | 'taskVersion' | 'flags' | 'issues' | 'decisions'>;

export interface JobRecord extends Pick<Report, 'job' | 'counts' | 'costUsd' | 'lostUsd' | 'certificate'> {
  byPurpose: { calls: number }[];
  /** What was sent, and the unit of the version that it was sent to. Single items go to either. */
  ids: string[];
  unit?: Unit;
  items: ItemRecord[];
}

export interface Evidence extends Spend {
  seed: number;
  calls: ServiceCall[];
  jobs: JobRecord[];
  sent: (Sent & { job: string })[];
  /** The results of single items, as their requests were answered, and as the cursor gave them. */
  answered: Result[];
  read: Result[];
  lives: Life[];
}

export function violationsIn(evidence: Evidence): Violation[] {
  const checks = {
    'promise 1': everyRowEndsOnce,
    'promise 2': onlyCheckedValues,
    'promise 3': nothingBoughtTwice,
    'promise 4': troubleSpendsNothing,
    'promise 5': decisionsApplyOnce,
    'promise 7': everyCallCounts,
    'promise 8': certificateHolds,
    'promise 9': modelSeesWhatPeopleSee,
    cursor: clientsHearEachResult,
    versions: versionsKeepApart,
    progress: serversStayUp,
  };
  return violationsBy(checks, evidence);
}

function itemsIn(jobs: JobRecord[]): (ItemRecord & { code: string; job: string; unit?: Unit })[] {
  return jobs.flatMap(({ job, unit, items }) =>
    items.map((item) => ({ ...item, job, unit, code: `${job}/${item.id}` })),
  );
}

function* everyRowEndsOnce({ jobs }: Evidence): Generator<string> {
  for (const { job, ids, items, counts } of jobs) {
    if (!isDeepStrictEqual(items.map(({ id }) => id).sort(), [...ids].sort()))
      yield `The ${items.length} results of ${job} are not the ${ids.length} that were sent, each once.`;
    for (const [status, counted] of Object.entries(counts))
      if (items.filter((item) => item.status === status).length !== counted)
        yield `${job} counts ${counted} items as ${status}, and its results do not.`;
  }
}

/** Nobody overrides a rule here, so a value is in the unit of the version that judged it. */
function* onlyCheckedValues({ seed, jobs }: Evidence): Generator<string> {
  const unitsByJudge = new Map<string | undefined, Unit>();
  for (const { code, status, value, taskVersion, unit } of itemsIn(jobs)) {
    const answer = value as Answer | null;
    if (hasValue(status) !== (answer !== null)) yield `${code} is ${status}, with the value ${JSON.stringify(value)}.`;
    if (!answer) continue;
    const judge = taskVersion?.split('-')[1];
    const due = unit ?? unitsByJudge.get(judge) ?? answer.unit;
    unitsByJudge.set(judge, due);
    if (answer.unit !== due) yield `${code} is in ${answer.unit}, which version ${taskVersion} does not pass.`;
    if (![0, Number(isSmudged(seed, code))].includes(answer.total - rightTotal(code)))
      yield `${code} has the total ${answer.total}, which nobody gave.`;
  }
}

/** One version may refuse what the other has asked for, so the course of a single item is not known. */
function* troubleSpendsNothing({ seed, jobs }: Evidence): Generator<string> {
  for (const { code, status, attempts, unit } of itemsIn(jobs)) {
    const due = Math.min(wrongAnswers(seed, code) + 1, MAX_ATTEMPTS);
    if (unit && attempts !== due)
      yield `${code} spent ${attempts} attempts, where the model's answers account for ${due}.`;
    if (!hasValue(status) && (unit || status !== 'rejected' || attempts < MAX_ATTEMPTS))
      yield `${code} is ${status} after ${attempts} attempts, which the model's answers do not account for.`;
  }
}

function* decisionsApplyOnce({ jobs, sent }: Evidence): Generator<string> {
  const sentTo = groupBy(sent, ({ job, id }) => `${job}/${id}`);
  for (const { code, decisions } of itemsIn(jobs))
    yield* agreesWithReviewers({ id: code, decisions }, sentTo.get(code) ?? []);
}

function* certificateHolds({ jobs }: Evidence): Generator<string> {
  for (const { job, items, certificate } of jobs.filter(({ job }) => job.startsWith('sheet'))) {
    const wrong = items.filter(({ id, value }) => (value as Answer | null)?.total !== rightTotal(`${job}/${id}`));
    if (certificate?.state !== 'certified') yield `${job} is not certified.`;
    else if (wrong.length > MAX_ERROR * items.length)
      yield `${job} is certified, with ${wrong.length} of its ${items.length} values wrong.`;
  }
}

function* modelSeesWhatPeopleSee({ seed, jobs, calls }: Evidence): Generator<string> {
  const callsAbout = groupBy(calls, ({ code }) => code);
  for (const { id, code, flags, issues } of itemsIn(jobs).filter(({ id }) => kindOf(id))) {
    const texts = (callsAbout.get(code) ?? []).map(({ text }) => text.replace(/\s+/g, ' '));
    if (texts.some((text) => text.includes(HIDDEN))) yield `The model got the hidden text of ${code}.`;
    const gotAll = texts.length > 0 && texts.every((text) => text.includes(textOf(seed, code)) && text.includes(TERMS));
    if (gotAll) continue;
    // Only the email has a part that cannot be read, so a kill must not cost any other a part, even with a flag.
    if (![...flags, ...issues].some(saysUnread))
      yield `The model did not get all of ${code}, and the result does not say so.`;
    else if (kindOf(id) !== 'eml') yield `The model did not get all of ${code}, though all can be read.`;
  }
}

/** A single item settles once, so the cursor must give it once, and as it ends. */
function* clientsHearEachResult({ jobs, answered, read }: Evidence): Generator<string> {
  const [answers, pages] = [groupBy(answered, ({ id }) => id), groupBy(read, ({ id }) => id)];
  for (const { id, status, value } of jobs.find(({ job }) => job === TASK)?.items ?? []) {
    const result = { id, status, value };
    if (!isDeepStrictEqual(pages.get(id), [result]))
      yield `The cursor gave ${JSON.stringify(pages.get(id) ?? [])} for ${JSON.stringify(result)}.`;
    for (const answer of answers.get(id) ?? [])
      if (hasValue(answer.status) && !isDeepStrictEqual(answer, result))
        yield `A request was answered with ${JSON.stringify(answer)}, and the result is ${JSON.stringify(result)}.`;
  }
}

function* versionsKeepApart({ jobs, calls }: Evidence): Generator<string> {
  const units = new Map(jobs.map(({ job, unit }) => [job, unit]));
  for (const { code, job, unit } of calls)
    if (unit !== (units.get(job) ?? unit)) yield `${code} was asked about in ${unit}, by the other version.`;
}

function* serversStayUp({ lives }: Evidence): Generator<string> {
  for (const [at, { role, url, exit }] of lives.entries())
    if (exit && (url || !saysUnreachable(exit)))
      yield `Start ${at + 1} (${role}) ended with code ${exit.code}: ${exit.lastWords}`;
}
