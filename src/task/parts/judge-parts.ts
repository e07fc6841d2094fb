import { assertJson, canonicalJson, isRecord, isWithin, type Path, valueAt } from '../../core/json.js';
import { Shape } from '../../core/json-schema.js';
import type { Judged, Part, Parts } from '../../core/reply.js';
import { type Issue, retryVerdict, verdictOf } from '../../core/verdict.js';
import { schemaOf, shortHash } from '../define.js';
import type { AnyRow, ModelTask } from '../definition.js';
import { watchingReads } from '../fields-read.js';
import { rowForAnswering } from '../hidden-columns.js';
import { type AttemptScope, checkAnswer, verdictOn } from '../judge.js';
import { withPathsIn } from '../moved-entries.js';
import { PartIssues } from './issues.js';
import { type Answered, type Merged, mergeAnswers, type Origin } from './merge.js';
import { withEveryField, withoutBlanks } from './part-schema.js';
import { textIn } from './plan.js';

/** Merges the parts' answers, and judges the result by the task's schema and validators. */
export async function judgeParts(task: ModelTask, { column, parts }: Parts, scope: AttemptScope): Promise<Judged> {
  const text = textIn(scope.input, column);
  let merged: Merged;
  try {
    merged = await merge(task, text, parts, scope);
  } catch (error) {
    return { ...verdictOf([{ rule: 'merge', error }]), final: true, errors: [error] };
  }
  const { answer, origins, conflicts, rivals } = merged;
  const read = {
    answer,
    fingerprint: shortHash(answer),
    origins: origins.map(({ path, start, end }) => ({ path, column, start, end })),
  };

  const say = new PartIssues(column, text);
  const open = [
    ...parts.flatMap((part, at) => (part.issues ? say.unanswered(part, `Part ${at + 1} of ${parts.length}`) : [])),
    ...conflicts.map((conflict) => say.disagreement(conflict)),
  ];
  if (open.length > 0) return { ...retryVerdict(open, answer), ...read, final: true, errors: [] };

  const checked = await checkAnswer(task, scope, (schema) => schema.check(structuredClone(answer)));
  const judged = { ...verdictOn({ ...checked, answer }), ...read };
  // Disagreements between parts come last, since a validator may know which of the two is wrong, and have its part asked again.
  const doubts = rivals.map((rival) => say.rivalry(rival));
  if (judged.kind === 'pass' && doubts.length > 0) return { ...judged, ...retryVerdict(doubts, answer), final: true };
  if (judged.kind !== 'retry') return judged;
  // A validator's paths lead into the value, whose entries a transform may have moved.
  const traced = 'value' in judged ? withPathsIn(judged.value, answer, origins) : origins;
  const feedback = feedbackByPart(judged.issues, traced, parts);
  // An issue that belongs to no single part could be fixed only by paying for every part again.
  return feedback.length > 0 ? { ...judged, partFeedback: Object.fromEntries(feedback) } : { ...judged, final: true };
}

/** By the task's own `merge`, or else by the default. */
async function merge(task: ModelTask, text: string, parts: Part[], { caller, input }: AttemptScope): Promise<Merged> {
  const shape = new Shape(schemaOf(task).json);
  const answered: Answered[] = parts.flatMap(({ start, end, answer }) =>
    answer === undefined ? [] : { start, end, answer: withEveryField(answer, shape) },
  );
  const byDefault = mergeAnswers(text, answered, shape);
  const own = task.merge ?? task.split?.merge;
  if (!own || answered.length === 0)
    return { ...byDefault, answer: withoutBlanks(withEveryField(byDefault.answer, shape), shape) };

  const answers = structuredClone(answered.map(({ answer }) => answer as AnyRow));
  const given = {
    input: rowForAnswering(task, input),
    merged: structuredClone(byDefault.answer) as AnyRow,
    places: answered.map(({ start, end }) => ({ start, end })),
  };
  const read: Path[] = [];
  const watched: Record<number, AnyRow> = { ...answers };
  const answer = await watchingReads(
    watched,
    ([part, ...path]) => (path.length > 0 || !isRecord(answers[Number(part)])) && read.push(path),
    () => caller.run(task, 'merge', (helpers) => own(Object.values(watched), { ...given, ...helpers })),
  );
  assertJson(answer, 'answer');
  const isKept = (path: Path): boolean =>
    canonicalJson(valueAt(answer, path)) === canonicalJson(valueAt(byDefault.answer, path));
  const unsettled = byDefault.rivals.filter(({ path }) => isKept(path.slice(0, -1)));
  const origins = byDefault.origins.filter(({ path }) => path.some((key) => typeof key === 'number') || isKept(path));
  return {
    answer: withoutBlanks(answer, shape),
    origins: withPathsIn(answer, byDefault.answer, origins),
    // Code that neither looked at the parts' values nor changed the first of them has not chosen among them.
    conflicts: byDefault.conflicts.filter(({ path }) => isKept(path) && !read.some((each) => isWithin(path, each))),
    rivals: unsettled,
  };
}

/** For each part that gave a value at fault: its index, and what it is told, in the paths of its own answer. */
function feedbackByPart(issues: readonly Issue[], origins: Origin[], parts: Part[]): [number, string][] {
  const originAt = new Map(origins.map((origin) => [JSON.stringify(origin.path), origin]));
  const originOf = (path: Path): Origin | undefined =>
    originAt.get(JSON.stringify(path)) ?? (path.length > 0 ? originOf(path.slice(0, -1)) : undefined);
  const traced = issues.map((issue) => ({ issue, origin: originOf(issue.path) }));
  return parts.flatMap(({ start, end, answer }, at): [number, string][] => {
    const own = traced.flatMap(({ issue, origin }) =>
      origin?.start === start && origin.end === end
        ? { ...issue, path: [...origin.pathInPart, ...issue.path.slice(origin.path.length)] }
        : [],
    );
    return own.length > 0 ? [[at, retryVerdict(own, answer).feedback as string]] : [];
  });
}
