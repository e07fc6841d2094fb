import { namedValidators, type Validators } from '../../core/verdict.js';
import { confidenceFieldOf, statedConfidence } from '../confidence/stated.js';
import { compileTask } from '../define.js';
import type { DurableStageContext, Helpers, StageTask, Task } from '../definition.js';
import type { Schema } from '../schema.js';
import type { Stages } from '../stages.js';
import type { Caller } from './caller.js';

// A task's functions as the loop calls them: each runs through the caller, and finds `ask` and `signal` in its context.

export function guardedValidators<Context extends object>(caller: Caller, task: Task): Validators<unknown, Context> {
  const confidenceField = confidenceFieldOf(task);
  const validators = namedValidators<unknown, Helpers>(task.validators as Validators<unknown, Helpers>);
  if (confidenceField !== undefined)
    validators.push([
      'confidence',
      (value) => statedConfidence(value, confidenceField, compileTask(task).schema?.json),
    ]);
  return validators.map(([name, validator]) => {
    const guarded = (value: unknown, context: Context): unknown =>
      caller
        .forValidators()
        .run(task, name, (helpers) =>
          validator(value, { ...context, ...helpers, ...(confidenceField && { confidenceField }) }),
        );
    return Object.defineProperty(guarded, 'name', { value: name });
  });
}

/** A schema's refinements and transforms are the task's code too. */
export function guardedSchema(caller: Caller, task: Task): Schema | undefined {
  const { schema } = compileTask(task);
  return schema && { ...schema, check: (answer) => caller.run(task, 'schema', () => schema.check(answer)) };
}

/** A stage's context, before `ask` and `signal` are added. */
export type BareContext = Omit<DurableStageContext, keyof Helpers>;

/** All the stages but `invoke`, which is a call. */
export function guardedStages(
  caller: Caller,
  task: StageTask,
): Omit<Stages<unknown, unknown, unknown, BareContext>, 'invoke'> {
  const { extract, applyFeedback, retryOn } = task;
  return {
    extract:
      extract &&
      ((reply, context) => caller.run(task, 'extract', (helpers) => task.extract?.(reply, { ...context, ...helpers }))),
    validators: guardedValidators(caller, task),
    applyFeedback:
      applyFeedback &&
      ((feedback, request) => caller.run(task, 'applyFeedback', () => applyFeedback(feedback, request))),
    retryOn,
  };
}
