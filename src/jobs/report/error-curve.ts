import { auroc, errorAfterReviewing, surveyOf } from '../../core/certify/survey.js';
import type { Labels } from '../certify/labels.js';

/** The error rate that is left after each amount of review, among the answers that passed their checks. */
export interface ErrorCurve {
  source: Labels['source'];
  /** How many answers of known truth it rests on, and how many of those were wrong. */
  answers: number;
  wrong: number;
  /** The chance that a right answer has a higher confidence than a wrong one. Null without a confidence, or both kinds. */
  auroc: number | null;
  hasConfidence: boolean;
  /** The error that is left once a share is reviewed, from the least confident up. Without a confidence, at random. */
  points: { reviewed: number; error: number }[];
}

const STEPS = 20;

export function errorCurveOf({ source, answers }: Labels): ErrorCurve {
  const survey = surveyOf(answers);
  const wrong = survey.errorsAt.length;
  const hasConfidence = answers.some(({ confidence }) => confidence !== null);
  const points = Array.from({ length: STEPS + 1 }, (_, step) => {
    const reviewed = step / STEPS;
    return {
      reviewed,
      error: hasConfidence ? errorAfterReviewing(survey, reviewed) : (wrong / survey.size) * (1 - reviewed),
    };
  });
  return { source, answers: survey.size, wrong, auroc: hasConfidence ? auroc(answers) : null, hasConfidence, points };
}
