// How large a sample a certificate needs, and how many errors it may hold. docs/certifying.md has the proof.
import { UsageError } from '../errors.js';
import { chanceOfAtMost, firstWhere, mostMarked } from './hypergeometric.js';

export interface Target {
  /** The share of the job's values that may be wrong, above 0 and below 1. */
  maxError: number;
  /** How sure the certificate is, from 0.5 to below 1. */
  certainty: number;
}

export const DEFAULT_CERTAINTY = 0.95;

/** A look at the first `size` items of the sample, which may give a false certificate with probability `risk`. */
export interface Stage {
  size: number;
  risk: number;
}

/** All that is fixed before the first item is checked. Changing any of it afterwards would spoil the bound. */
export interface Plan extends Target {
  /** The values that nobody has checked. The sample is drawn from these. */
  unchecked: number;
  /** The values that a reviewer had approved before. They count as right. */
  approved: number;
  /** By rising size; their risks add up to one minus the certainty. None for a job too small to gain by a sample. */
  stages: Stage[];
}

type Job = Omit<Plan, 'stages'>;

/** The most of the risk that goes to the early stages, which let a job that is well within its target stop soon. */
const EARLY_RISK = 0.1;
/** The share of a stage's risk that goes to bounding how many values the reviewers will reject. */
const REJECTION_RISK = 0.02;

export function checkTarget({ maxError, certainty }: Target): void {
  if (!(maxError > 0 && maxError < 1))
    throw new UsageError(`The error rate must be a share above 0 and below 1, such as 0.02 for 2%; got ${maxError}.`);
  if (!(certainty >= 0.5 && certainty < 1))
    throw new UsageError(`The certainty must be at least 0.5 and below 1, such as 0.95 for 95%; got ${certainty}.`);
}

export function planCertificate(job: Job): Plan {
  const risk = 1 - job.certainty;
  const finalSize = balancedSize(job, risk);
  const mostEarly = Math.max(1, Math.ceil(Math.log2(finalSize * job.maxError)));
  const earlyRisk = (risk * EARLY_RISK) / mostEarly;

  const stages: Stage[] = [];
  let early = trimmed(job, { size: 0, risk: earlyRisk });
  while (stages.length < mostEarly && early.size < finalSize / 2) {
    stages.push(early);
    early = { size: early.size * 2, risk: earlyRisk };
  }
  const final = trimmed(job, { size: finalSize, risk: risk - stages.length * earlyRisk });
  const savesReviews = final.size < job.unchecked - errorsAllowed(job, job.unchecked + job.approved);
  return { ...job, stages: savesReviews ? [...stages, final] : [] };
}

/** How many of this many values may be wrong. */
export function errorsAllowed({ maxError }: Target, values: number): number {
  // 0.29 times 100 is 28.999999999999996.
  return Math.floor(maxError * values + 1e-9);
}

/**
 * How many errors the sample may hold among the items that stay unchecked, or -1 if it proves nothing even with none.
 *
 * Going down from the most confident item, the certificate is false only if more errors than allowed escape the
 * sample before it catches one more than it tolerates. That means that it holds at most `tolerated` of the first
 * `tolerated + allowed + 1` errors, which has the same probability wherever in the job they stand.
 */
export function errorsTolerated(
  job: Job,
  { size, risk }: Stage,
  { rejected = 0, values = Number.POSITIVE_INFINITY } = {},
): number {
  const draw = { population: job.unchecked, size };
  // A rejected value leaves the job, so the errors that remain are a share of fewer values.
  const staying = job.unchecked + job.approved - mostMarked(rejected, draw, risk * REJECTION_RISK);
  const allowed = errorsAllowed(job, Math.min(staying, values));
  const tooRisky = (found: number): boolean =>
    chanceOfAtMost(found, found + allowed + 1, draw) > risk * (1 - REJECTION_RISK);
  return firstWhere(0, Math.min(size, job.unchecked - allowed), tooRisky) - 1;
}

/**
 * A larger sample costs reviews, and a smaller one needs a wider margin, which costs reviews too. If errors grow
 * commoner in step with rank, the sum is least at this size. It changes little for a sample half or twice as large.
 */
function balancedSize(job: Job, risk: number): number {
  const allowed = errorsAllowed(job, job.unchecked + job.approved);
  return Math.round(job.unchecked * Math.min(1, Math.cbrt(Math.log(1 / risk) / (4 * allowed))));
}

/** The smallest sample that tolerates as many errors as the stage does, or that proves anything if the stage does not. */
function trimmed(job: Job, { size, risk }: Stage): Stage {
  const tolerated = Math.max(0, errorsTolerated(job, { size, risk }));
  return {
    size: firstWhere(0, job.unchecked, (each) => errorsTolerated(job, { size: each, risk }) >= tolerated),
    risk,
  };
}
