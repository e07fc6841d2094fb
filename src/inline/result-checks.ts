import { Failure } from '../core/failures.js';
import type { Json, Path } from '../core/json.js';
import { clip, messageOf } from '../core/text.js';
import type { Issue } from '../core/verdict.js';
import { describeIssues } from '../task/loop/history.js';
import { compileAsWritten } from '../task/schema.js';
import { isZod } from '../task/schema-zod.js';
import { InvalidResultError } from './resilient-errors.js';
import type { ResultChecks } from './resilient-options.js';

/** A function that throws an `InvalidResultError` for a result that fails the schema or a condition. */
export function resultChecker<Result>({
  schema,
  conditions = [],
}: ResultChecks<Result> = {}): (result: Result) => Promise<void> {
  const issuesIn = schema === undefined ? undefined : schemaChecker(schema);
  return async (result) => {
    const invalid = (reason: string, cause?: unknown): Error =>
      new InvalidResultError(`The result was refused: ${reason}`, { metadata: { result }, cause });
    const issues = await issuesIn?.(result);
    if (issues) throw invalid(describeIssues(issues));
    for (const [at, condition] of conditions.entries()) {
      const name = condition.name || `${at + 1}, ${clip(String(condition).replace(/\s+/g, ' '), 80)},`;
      let holds: boolean;
      try {
        holds = await condition(result);
      } catch (error) {
        throw error instanceof Failure ? error : invalid(`condition ${name} threw: ${messageOf(error)}`, error);
      }
      if (!holds) throw invalid(`condition ${name} does not hold.`);
    }
  };
}

function schemaChecker(schema: unknown): (result: unknown) => Promise<Pick<Issue, 'path' | 'message'>[] | undefined> {
  // No model is told this schema, so unlike a task's it may hold what JSON cannot, such as a date.
  if (isZod(schema))
    return async (result) =>
      (await schema.safeParseAsync(result, {})).error?.issues.map(({ path, message }) => ({
        path: path as Path,
        message,
      }));
  const compiled = compileAsWritten(schema);
  return async (result) => {
    const checked = await compiled.check(result as Json);
    return 'issues' in checked ? checked.issues : undefined;
  };
}
