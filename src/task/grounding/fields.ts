import { UsageError } from '../../core/errors.js';
import { stepsOf } from '../../core/fields.js';
import type { JsonSchema } from '../../core/json.js';
import { Shape } from '../../core/json-schema.js';
import { isTypo } from '../../core/reading/keys.js';
import { clip } from '../../core/text.js';

/** Throws a `UsageError` if no value of `schema` can have a string or a number under `field`. */
export function checkField(field: string, schema: JsonSchema): void {
  const problem = problemAt(new Shape(schema), stepsOf(field));
  if (problem) throw new UsageError(`grounded would check nothing${field && ` in "${field}"`}: ${problem}.`);
}

function problemAt(shape: Shape, [step, ...rest]: string[]): string | undefined {
  if (shape.branches.length === 0 || shape.branches.some(({ type }) => !type)) return undefined;
  if (step === undefined) {
    const holdsFacts = (['string', 'number', 'array', 'object'] as const).some((type) => shape.admits(type));
    return holdsFacts ? undefined : 'only strings and numbers are looked up';
  }
  const { keys } = shape;
  const takesAnyKey = shape.branches.some(
    ({ type, properties, additionalProperties, patternProperties }) =>
      type === 'object' && (!properties || additionalProperties || patternProperties),
  );
  const parts = [
    ...(shape.admits('array') && /^(?:\*|\d+)$/.test(step) ? [step === '*' ? 0 : Number(step)] : []),
    ...(step === '*' ? keys : keys.filter((key) => key === step)),
    // An open object may have any field, but one that is a slip for a declared field is not meant as another.
    ...(takesAnyKey && !keys.some((key) => isTypo(key, step)) ? [step] : []),
  ];
  const problems = parts.map((key) => problemAt(shape.at(key), rest));
  if (parts.length > 0) return problems.includes(undefined) ? undefined : problems[0];
  if (shape.admits('array')) return `"${step}" follows a list, so write [] before it, as in lines[].price`;
  const known = keys.length > 0 ? `The fields there are: ${clip(keys.join(', '), 400)}` : 'It has no fields there';
  return `the schema has no ${step === '*' ? 'list there' : `field "${step}"`}. ${known}`;
}
