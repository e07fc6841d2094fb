import { errorsAllowed, errorsTolerated, type Plan } from './plan.js';
import type { Survey } from './survey.js';

/** What checking a value showed. One that was `corrected` or `rejected` had been wrong. */
export type Finding = 'right' | 'corrected' | 'rejected';

export interface Progress {
  sample: Uint32Array;
  /** By rank. */
  findings: ReadonlyMap<number, Finding>;
  /** How many values the job has now. */
  values: number;
}

export interface Checks {
  /** None means that the job is certified. */
  ranks: number[];
  /** They are more of the sample, as opposed to the doubtful values below the point where it showed too many errors. */
  sampled: boolean;
}

/** What to check next. It keeps no state, so a finding that is taken back needs no repair. */
export function nextChecks(plan: Plan, { sample, findings, values }: Progress): Checks {
  const unchecked = Array.from({ length: plan.unchecked }, (_, rank) => rank).filter((rank) => !findings.has(rank));
  // So few may stay unchecked even if every one of them is wrong.
  let doubtful = unchecked.slice(errorsAllowed(plan, values));

  let sampled = 0;
  for (const stage of plan.stages) {
    const ranks = [...sample.subarray(0, stage.size)];
    const missing = ranks.filter((rank) => !findings.has(rank));
    if (missing.length > 0) {
      if (doubtful.length <= stage.size - sampled) break;
      return { ranks: missing, sampled: true };
    }

    const errors = ranks.filter((rank) => findings.get(rank) !== 'right').sort((a, b) => a - b);
    const rejected = errors.filter((rank) => findings.get(rank) === 'rejected').length;
    const tolerated = errorsTolerated(plan, stage, { rejected, values });
    // The bound would let a sample with nothing right in it vouch for a few values, but nobody would believe it.
    const provesNothing = tolerated < 0 || errors.length === ranks.length;
    const firstDoubtful = provesNothing ? 0 : (errors[tolerated] ?? plan.unchecked);
    doubtful = doubtful.filter((rank) => rank >= firstDoubtful);
    sampled = stage.size;
  }
  return { ranks: doubtful, sampled: false };
}

/** About how many reviews `nextChecks` will ask for in all, if the job is as the survey suggests. */
export function expectedChecks(plan: Plan, survey: Survey): number {
  let sampled = 0;
  let doubtful = Math.max(0, plan.unchecked - errorsAllowed(plan, plan.unchecked + plan.approved));
  for (const stage of plan.stages) {
    if (doubtful <= stage.size - sampled) break;
    const tooMany = Math.ceil(((errorsTolerated(plan, stage) + 1) * survey.size) / stage.size);
    const below = (1 - (survey.errorsAt[tooMany - 1] ?? 1)) * (plan.unchecked - stage.size);
    doubtful = Math.min(doubtful - (stage.size - sampled), Math.round(below));
    sampled = stage.size;
  }
  return sampled + doubtful;
}
