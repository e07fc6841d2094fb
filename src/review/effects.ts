// What an opinion, an undo, a reopening or a deadline does to an item and its review.

import { describeVoiding } from '../core/certify/voiding.js';
import type { ValueChange } from '../core/changes.js';
import type { Decision, DecisionRecord, DraftCheck, Refusal } from '../core/decision.js';
import { NotAllowed } from '../core/errors.js';
import type { Json } from '../core/json.js';
import { lastingFlags, waitsWithPass } from '../core/review.js';
import type { Reopening, Undo } from '../core/review-api.js';
import { isOwnDecision } from '../core/roles.js';
import { describeIssue, type Issue } from '../core/verdict.js';
import { versionOfResult } from '../core/version.js';
import { attemptsOf } from '../ledger/calls/attempts.js';
import { voidedByChanging } from '../ledger/certificates/coverage.js';
import { endOfRound, repliesOf } from '../ledger/items/endings.js';
import type { Item } from '../ledger/items/items.js';
import type { Change } from '../ledger/items/transitions.js';
import type { Job } from '../ledger/jobs/jobs.js';
import { takeBackOpinion } from '../ledger/reviews/opinions.js';
import { reviewsOf } from '../ledger/reviews/reviews.js';
import type { Db } from '../ledger/tables.js';
import type { Reading } from './certify/answer.js';
import { bounded } from './history.js';

export type Refused = { refusal: Refusal };

/** What the task's code made of an approval. That of a session's tool call has nothing in it. */
export interface Approval {
  /** As the reviewer gave it, and as the schema's defaults and transforms left it. */
  answer?: Json;
  value?: Json;
  /** The rules that it breaks, which the reviewer overrides. */
  issues?: readonly Issue[];
  /** What the model did not see, which stays true of the approved value. */
  flags?: readonly Issue[];
  /** The edits to the model's answer, and whether they made it another value. */
  changes?: readonly ValueChange[];
  corrects?: boolean;
  taskVersion?: string;
  /** It is about some of the answer's values only. */
  partial?: boolean;
  /** It is a blind check that differs from the stored answer, and so settles nothing yet. */
  dispute?: Reading['dispute'];
}

/** Why a value with these faults cannot be approved, if it cannot. */
export function refusalOf({ fitsSchema, issues }: DraftCheck, reason: string | undefined): Refused | undefined {
  if (!fitsSchema) return refused('schema', 'The value does not fit the schema, which cannot be overridden', issues);
  if (issues.length === 0 || reason) return undefined;
  return refused('rules', 'The value breaks a rule; correct it, or give a reason to override the rule', issues);
}

export function refused(code: Refusal['code'], problem: string, all: readonly Issue[]): Refused {
  const issues = bounded(all);
  return { refusal: { code, message: [`${problem}:`, ...issues.map(describeIssue)].join('\n  '), issues } };
}

/** What follows from an opinion. One is enough to resolve a review. No opinion changes which of the model's attempts passed. */
export function resolve(job: Job, item: Item, { action, by, hint }: Decision, approval: Approval = {}): Change {
  const { value, issues, flags, corrects, taskVersion: judgedBy } = approval;
  const approved = corrects ? 'corrected' : 'confirmed';
  const outcome = ({ approve: approved, reject: 'rejected', retry: 'retried' } as const)[action];
  // A session's turn goes on in the same round, and reads the decision there.
  if (job.spec.policy.session) return { outcome, status: 'pending' };
  if (action === 'retry')
    return { outcome, status: 'pending', retrying: true, round: item.round + 1, hint: hint ?? null };
  const decided = { outcome, decidedBy: by, passedAt: item.passedAt };
  if (action === 'reject') return { ...decided, status: 'rejected', issues: item.issues, flags: item.flags };
  // An approval judges an answer. What asked for it stays, though the task's prompt may have been edited since.
  const taskVersion = judgedBy && versionOfResult(item.taskVersion ?? judgedBy, judgedBy);
  return { ...decided, status: 'approved', value, issues, flags, taskVersion };
}

/** Takes back the opinion that made the item's present revision, and opens its review again. */
export async function takeBack(
  db: Db,
  item: Item,
  earlier: readonly DecisionRecord[],
  { by, ownOnly }: Undo,
): Promise<Change | Refused> {
  const reviews = await reviewsOf(db, item);
  // Its checker could otherwise look at both answers, and then give the stored one as their own.
  if (reviews.some(({ outcome, candidates }) => outcome === null && candidates.length > 0))
    return {
      refusal: {
        code: 'blind',
        message: 'This check cannot be taken back. Its second look will choose between the answers.',
      },
    };
  const last = earlier.findLast(({ applied }) => applied);
  const stands = last?.revision === item.revision - 1;
  if (stands && ownOnly && !isOwnDecision(last, by))
    throw new NotAllowed("Only a lead can take back someone else's decision.");
  const number = stands ? await takeBackOpinion(db, item, last.revision) : undefined;
  const review = reviews.find((each) => each.number === number);
  if (review) {
    const { issues, passedAt } = review;
    return { status: 'in_review', review, issues, flags: lastingFlags(item.flags, issues), passedAt, hint: null };
  }
  const message = `Item ${JSON.stringify(item.id)} is ${item.status}, and not by a reviewer's decision, so there is nothing to take back.`;
  return { refusal: { code: 'stale', message } };
}

/** Opens a review for a result that someone takes to be wrong. The ordinary decisions then correct it. */
export async function reopen(
  db: Db,
  item: Item,
  { by, reason, voidCertificate }: Reopening,
): Promise<Change | Refused> {
  const voided = voidCertificate ? [] : await voidedByChanging(db, [item]);
  if (voided.length > 0) return { refusal: { code: 'certified', message: describeVoiding(voided) } };
  const notice = {
    rule: 'correction',
    path: [],
    message: `${by} opened this result for correction${reason ? `: ${reason}` : '.'}`,
  };
  const issues = [notice, ...item.issues, ...item.flags];
  return { status: 'in_review', review: { reason: 'correction' }, issues, passedAt: item.passedAt };
}

export async function atDeadline(db: Db, job: Job, item: Item): Promise<Change> {
  // An answer that passed is kept, unless someone has taken it to be wrong.
  const attempts = waitsWithPass(item) && item.review?.reason !== 'correction' ? await attemptsOf(db, item) : [];
  const passed = repliesOf(item, attempts).findLast(({ judgement }) => judgement?.kind === 'pass');
  if (passed) return endOfRound(job, item, 'accepted', passed, attempts);

  const issues = [
    ...item.issues,
    { rule: 'review_deadline', path: [], message: 'Nobody decided before the deadline.' },
  ];
  const { onDeadline } = job.spec.review;
  if (onDeadline === 'fail') return { status: 'failed', issues, flags: item.flags };
  return { status: 'defaulted', value: onDeadline.default, issues, flags: item.flags };
}
