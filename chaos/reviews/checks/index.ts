import { type Violation, violationsBy } from '../../scenario.js';
import type { Evidence } from '../evidence.js';
import { decisionsApplyOnce } from './decisions.js';
import { everyRowEndsOnce, jobFinishes, onlyCheckedValues, troubleSpendsNothing } from './results.js';
import { budgetHolds, nothingBoughtTwice } from './spend.js';

const CHECKS = {
  'promise 1': everyRowEndsOnce,
  'promise 2': onlyCheckedValues,
  'promise 3': nothingBoughtTwice,
  'promise 4': troubleSpendsNothing,
  'promise 5': decisionsApplyOnce,
  'promise 7': budgetHolds,
  progress: jobFinishes,
};

export function violationsIn(evidence: Evidence): Violation[] {
  return violationsBy(CHECKS, evidence);
}
