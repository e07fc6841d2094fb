import { z } from 'zod';
import { UsageError } from '../core/errors.js';
import type { Path } from '../core/json.js';
import { describeIssue } from '../core/verdict.js';

export const aFunction = z.custom<unknown>((value) => typeof value === 'function', 'expected a function');

/** A strict object whose error for an unknown key lists the known ones. */
export function optionsObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown option ${issue.keys.map((key) => `"${key}"`).join(', ')}. The options are: ${Object.keys(shape).join(', ')}`
        : undefined,
  });
}

/** Throws a `UsageError` that names each wrong option. `subject` says whose options they are. */
export function checkOptions<Output>(schema: z.ZodType<Output>, options: unknown, subject: string): Output {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => {
    const problem = message.replace(/^Invalid input: /, '').replace(/, received undefined$/, ', but it is missing');
    return describeIssue({ path: path as Path, message: problem });
  });
  throw new UsageError(`${subject}: ${problems.join('; ')}.`);
}

export const validatorsOption = z
  .union([z.array(aFunction), z.record(z.string(), aFunction)], 'expected a list or a record of functions')
  .optional();

/** The stages around a callable, in process or in a task. */
export const stageOptions = {
  invoke: aFunction,
  extract: aFunction.optional(),
  validators: validatorsOption,
  applyFeedback: aFunction.optional(),
  retryOn: z.union([aFunction, z.array(aFunction)], 'expected an error class, a list of them, or a test').optional(),
};

export const breakerOptions = optionsObject({
  failureThreshold: z.int().positive().optional(),
  successThreshold: z.int().positive().optional(),
  resetTimeoutMs: z.number().positive().optional(),
  halfOpenMaxCalls: z.int().positive().optional(),
});
