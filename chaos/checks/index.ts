import type { Evidence } from '../evidence.js';
import { decisionsApplyOnce } from './decisions.js';
import { everyRowEndsOnce, jobFinishes, keysStayOut, onlyCheckedValues, troubleSpendsNothing } from './results.js';
import { budgetHolds, nothingBoughtTwice } from './spend.js';

/** Each yields a sentence for every violation that it finds. */
const CHECKS = {
  'promise 1': everyRowEndsOnce,
  'promise 2': onlyCheckedValues,
  'promise 3': nothingBoughtTwice,
  'promise 4': troubleSpendsNothing,
  'promise 5': decisionsApplyOnce,
  'promise 6': keysStayOut,
  budget: budgetHolds,
  progress: jobFinishes,
};

export interface Violation {
  check: keyof typeof CHECKS;
  message: string;
}

export function violationsIn(evidence: Evidence): Violation[] {
  return Object.entries(CHECKS).flatMap(([check, find]) =>
    Array.from(find(evidence), (message) => ({ check, message }) as Violation),
  );
}
