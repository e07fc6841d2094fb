// A task has two versions: a hash of what asks, and a hash of what judges. Written together, as `<asks>-<judges>`, they
// are what a job, a call and a verdict record. Models and limits are settings, and are in neither.
import { isRecord } from '../core/json.js';
import { namedValidators } from '../core/verdict.js';
import { modelId } from '../models/model.js';
import { confidenceFingerprint, usesLogprobs } from './confidence/options.js';
import { compileTask, shortHash, sourceOf } from './define.js';
import type { Session } from './definition.js';
import { functionsWithAsk, isModelTask, isSession, type Task, TOOLING } from './definition.js';
import { helpersOf } from './helpers.js';
import type { Schema } from './schema-type.js';
import { modelsOf, takesContext } from './settings.js';
import { tasksNamedBy } from './steps.js';
import { syntaxOf } from './syntax.js';

/** The version to record for the task's work. A job keeps the name that it has for a version. */
export function versionOf(task: Task, job?: { taskVersion: string }): string {
  return job && isVersionOf(task, job.taskVersion) ? job.taskVersion : namesOf(task).present;
}

/** Whether a recorded version is this task's. Comparing the strings would miss those of earlier releases. */
export function isVersionOf(task: Task, version: string): boolean {
  return Object.values(namesOf(task)).includes(version);
}

/** A hash of all that decides whether an answer passes: what judges, and the schema too. */
export function judgingOf(task: Task): string {
  return shortHash(withSyntax([task.version, definitionOf(compileTask(task).schema), partsOf(task).judges]));
}

/** A hash of what asks, but for the schema. */
export function wordingOf(task: Task): string {
  const asks = [task, ...stepsOf(task)].map((each) => [each.version, { ...ownPartsOf(each).asks, schema: undefined }]);
  return shortHash(withSyntax(asks));
}

/** A hash of the settings that shape a reply, the steps' too. A version holds none of them. */
export function samplingOf(task: Task): string {
  const settings = [task, ...stepsOf(task)].map((each) => [
    modelsOf(each).map(modelId),
    [each.baseUrl, each.temperature, each.providerOptions, each.maxOutputTokens, usesLogprobs(each)],
  ]);
  return shortHash(settings);
}

const names = new WeakMap<Task, { present: string; former: string }>();

function namesOf(task: Task): { present: string; former: string } {
  const known = names.get(task) ?? { present: presentVersion(task), former: formerVersion(task) };
  names.set(task, known);
  return known;
}

function presentVersion(task: Task): string {
  const { asks, judges } = partsOf(task);
  // Nothing says which of the two a raised `version` is about.
  return [asks, judges].map((part) => shortHash(withSyntax([task.version, part])).slice(0, 8)).join('-');
}

/** `asks` is the instructions, prompt, schema and examples. `judges` is the validators and all else that reads a reply. */
interface Parts {
  asks: object;
  judges: unknown;
}

/** What asks in a pipeline's steps asks in the pipeline. A task that is asked about an answer only judges. */
function partsOf(task: Task): Parts {
  const own = ownPartsOf(task);
  const [steps, all] = [stepsOf(task), tasksAskedBy(task, functionsWithAsk)];
  if (all.length === 0) return own;
  const asks = steps.map((step) => [step.version, ownPartsOf(step).asks]);
  const judges = all.map((each) => (steps.includes(each) ? ownPartsOf(each).judges : [each.version, ownPartsOf(each)]));
  return { asks: asks.length > 0 ? [own.asks, asks] : own.asks, judges: [own.judges, judges] };
}

function stepsOf(task: Task): Task[] {
  return tasksAskedBy(task, ({ invoke }) => (invoke ? [invoke] : []));
}

/** At any depth. They are sorted, as the order of a module's exports depends on its format. */
function tasksAskedBy(task: Task, functionsOf: (task: Task) => CallableFunction[]): Task[] {
  const tasks = new Set([task]);
  for (const each of tasks)
    for (const asked of functionsOf(each).filter(takesContext).flatMap(tasksNamedBy)) tasks.add(asked);
  return [...tasks].slice(1).sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

function ownPartsOf(task: Task): Parts {
  const schema = definitionOf(compileTask(task).schema);
  const checks = { validators: namedValidators<never, never>(task.validators), rating: confidenceFingerprint(task) };
  if (isSession(task)) {
    const { instructions, tools } = (task as Session)[TOOLING];
    const each = [...tools].map(([name, { tool, schema }]) => ({
      asks: [name, definitionOf(schema), tool.description, tool.execute],
      judges: [tool.before, tool.after],
    }));
    return { asks: [instructions, each.map(({ asks }) => asks)], judges: [checks, each.map(({ judges }) => judges)] };
  }
  if (!isModelTask(task)) {
    const { request, invoke, applyFeedback, extract } = task;
    return { asks: { schema, request, invoke, applyFeedback }, judges: { ...checks, extract } };
  }
  const { instructions, prompt, tool, examples, attach, split, merge = split?.merge } = task;
  const cut = split && [split.tokens, split.overlap];
  return { asks: { schema, instructions, prompt, tool, examples, attach, cut }, judges: { ...checks, merge } };
}

function definitionOf(schema: Schema | undefined): unknown {
  return schema?.definition ?? schema?.fingerprint;
}

function withSyntax(part: unknown): unknown {
  if (typeof part === 'function') {
    if ('fingerprint' in part) return part.fingerprint;
    const [syntax, helpers] = [syntaxOf(String(part)), helpersOf(part)];
    return helpers.length > 0 ? [syntax, helpers] : syntax;
  }
  if (Array.isArray(part)) return part.map(withSyntax);
  if (!isRecord(part) || part instanceof Date) return part;
  return Object.fromEntries(Object.entries(part).map(([key, each]) => [key, withSyntax(each)]));
}

/**
 * The one hash that 0.1.0 to 0.3.0 recorded. Their jobs are recognised by it, so it must never change. It holds each
 * function as jiti wrote it, which is why jiti is pinned.
 */
function formerVersion(task: Task): string {
  const shaping: unknown[] = [];
  if (isModelTask(task)) {
    const { instructions, prompt, tool, examples, attach, split, merge = split?.merge } = task;
    shaping.push(instructions, prompt, tool);
    if (attach || split) shaping.push(attach, split && [split.tokens, split.overlap], merge);
    if (examples) shaping.push(examples);
  } else shaping.push(task.request, task.invoke, task.extract, task.applyFeedback);
  return shortHash([
    isSession(task) ? formerSessionVersion(task as Session) : task.version,
    shaping.map(sourceOf),
    compileTask(task).schema?.fingerprint,
    namedValidators<never, never>(task.validators).map(([name, code]) => [name, sourceOf(code)]),
    ...confidenceFingerprint(task).map(sourceOf),
  ]);
}

function formerSessionVersion({ version, [TOOLING]: { instructions, tools } }: Session): string {
  const code = [...tools].map(([name, { tool, schema }]) =>
    [name, schema.fingerprint, tool.description, tool.before, tool.execute, tool.after].map(sourceOf),
  );
  return shortHash([version, sourceOf(instructions), code]);
}
