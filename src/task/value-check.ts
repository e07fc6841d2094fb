import { UsageError } from '../core/errors.js';
import { assertJson } from '../core/json.js';
import { messageOf } from '../core/text.js';
import { sampleOf } from '../models/simulated/sample.js';
import { compileTask } from './define.js';
import type { Task } from './definition.js';

/** Faults of a value's type. Others, such as NaN, may come of the sample being made up. */
const WRONG_TYPE = / is (a bigint|a function|a symbol|an instance of )/;

/**
 * Throws a `UsageError` if the schema makes values that a job cannot store, as a transform to a `Map` does. It finds
 * out by checking one made-up answer, since a transform does not say what it returns.
 */
export async function checkValuesAreJson(task: Task): Promise<void> {
  const { schema } = compileTask(task);
  if (!schema) return;
  try {
    const checked = await schema.check(sampleOf(schema.json));
    if ('value' in checked) assertJson(checked.value, 'value', { allowDates: true });
  } catch (error) {
    if (WRONG_TYPE.test(messageOf(error)))
      throw new UsageError(
        `The schema of task "${task.name}" makes values that a job cannot store: ${messageOf(error)} Keep that field as text or a number, and convert it where you read the results.`,
      );
  }
}
