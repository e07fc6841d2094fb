import type { DraftCheck } from '../core/decision.js';
import { NeedsReview } from '../core/failures.js';
import type { Row } from '../core/item.js';
import type { Json } from '../core/json.js';
import { NotNow } from '../core/not-now.js';
import { type Issue, runValidators, verdictOf } from '../core/verdict.js';
import type { Caller } from './calls/caller.js';
import { guardedSchema, guardedValidators } from './calls/guarded.js';
import type { Task } from './definition.js';
import { rowForValidators } from './grounded.js';
import { contextOf, redactSecrets, taskError, toJson } from './judge.js';

/**
 * Checks a reviewer's value by the task's schema and validators. `value` is the result that it would make, and
 * `unchecked` has an issue for each rule that could not run now.
 */
export async function checkDraft(
  caller: Caller,
  task: Task,
  draft: Json,
  input: Row,
): Promise<Omit<DraftCheck, 'unchecked'> & { value: Json; unchecked: Issue[] }> {
  const unchecked: Issue[] = [];
  try {
    const checked = (await guardedSchema(caller, task)?.check(draft)) ?? { value: draft };
    if ('issues' in checked) return { fitsSchema: false, issues: checked.issues, value: draft, unchecked };
    const value = toJson(checked.value, 'value');
    const context = {
      ...contextOf({ caller, input, earlier: [], idempotencyKey: 'review' }),
      input: await rowForValidators(task, input),
    };
    const thrown = await runValidators(guardedValidators(caller, task), checked.value, context);
    for (const { rule, error } of thrown)
      if (error instanceof NotNow)
        unchecked.push({ rule, path: [], message: `It could not be checked. ${error.message}` });
    // `NeedsReview` asks for a person, and here is one.
    const objections = thrown.filter(({ error }) => !(error instanceof NeedsReview || error instanceof NotNow));
    return { fitsSchema: true, issues: redactSecrets(verdictOf(objections)).issues, value, unchecked };
  } catch (error) {
    return { fitsSchema: false, issues: taskError('The schema', error).issues, value: draft, unchecked };
  }
}
