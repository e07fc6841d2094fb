import { isDeepStrictEqual } from 'node:util';
import type { ResultRow } from '../../src/core/item.js';
import type { Report } from '../../src/jobs/report/report.js';
import { type Violation, violationsBy } from '../scenario.js';
import { everyCallCounts, nothingBoughtTwice, type Spend } from '../spend.js';
import { type Entry, faultAt, MAX_ERROR, ROWS, SAMPLE, trueEntries } from './truth.js';

export interface JobRecord extends Pick<Report, 'job' | 'counts' | 'costUsd' | 'lostUsd' | 'certificate'> {
  byPurpose: { calls: number }[];
  results: Pick<ResultRow, 'id' | 'status' | 'value'>[];
}

export interface Evidence extends Spend {
  seed: number;
  jobs: JobRecord[];
}

export function violationsIn(evidence: Evidence): Violation[] {
  const checks = {
    'promise 1': everyRowEndsOnce,
    'promise 2': onlyCheckedValues,
    'promise 3': nothingBoughtTwice,
    'promise 4': troubleSpendsNothing,
    'promise 7': everyCallCounts,
    'promise 8': certificateHolds,
  };
  return violationsBy(checks, evidence);
}

function* everyRowEndsOnce({ jobs }: Evidence): Generator<string> {
  for (const { job, results, counts } of jobs) {
    if (results.length !== ROWS || results.some(({ id }, at) => id !== String(at + 1)))
      yield `The ${results.length} results of ${job} are not its input rows, each once and in order.`;
    for (const [status, counted] of Object.entries(counts))
      if (results.filter((row) => row.status === status).length !== counted)
        yield `${job} counts ${counted} items as ${status}, and its results do not.`;
  }
}

/** A value is the reader's whole answer or the checker's, and the changed task's judge has seen it. */
function* onlyCheckedValues({ seed, jobs, calls }: Evidence): Generator<string> {
  const judged = new Set(calls.filter(({ mark }) => mark).map(({ question }) => question));
  for (const { job, results } of jobs)
    for (const { id, value } of results.filter((row) => row.value !== null)) {
      const truth = trueEntries(job, id);
      const read = truth.map(
        ({ code, amount }): Entry => ({ code, amount: amount + Number(faultAt(seed, code) === 'silent') }),
      );
      if (![truth, read].some((entries) => isDeepStrictEqual(value, { entries })))
        yield `Item ${id} of ${job} has ${JSON.stringify(value)}, which no model gave.`;
      else if (!judged.has(`judge 1 Is this complete? ${JSON.stringify(value)}`))
        yield `The value of item ${id} of ${job} was never judged by the changed rule.`;
    }
}

/** The models pass by the second attempt, so only trouble could keep a sampled item from a value. */
function* troubleSpendsNothing({ jobs }: Evidence): Generator<string> {
  for (const { job, counts } of jobs)
    if (counts.accepted + counts.approved !== SAMPLE || counts.cancelled !== ROWS - SAMPLE)
      yield `${job} ended with ${JSON.stringify(counts)}, where ${SAMPLE} rows should have a value and the rest be cancelled.`;
}

function* certificateHolds({ jobs }: Evidence): Generator<string> {
  for (const { job, results, certificate } of jobs) {
    const values = results.filter(({ value }) => value !== null);
    const wrong = values.filter(({ id, value }) => !isDeepStrictEqual(value, { entries: trueEntries(job, id) }));
    if (certificate?.state !== 'certified') yield `${job} is not certified.`;
    else if (wrong.length > MAX_ERROR * values.length)
      yield `${job} is certified, with ${wrong.length} of its ${values.length} values wrong.`;
  }
}
