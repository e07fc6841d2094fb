import { readFile, stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Jiti } from 'jiti';
import { UsageError } from '../core/errors.js';
import { isRecord } from '../core/json.js';
import { messageOf } from '../core/text.js';
import { grounded } from '../documents/grounded.js';
import { distPath } from '../engine/package-root.js';
import { compileTask } from './define.js';
import type { Task } from './definition.js';
import { findSources, importFresh, type Sources } from './sources.js';
import { versionOf } from './version.js';

/** A task, and the file that it came from, if any. */
export interface LoadedTask {
  task: Task;
  path: string | null;
  /** The files that it was read from, as they were then. */
  sources?: Sources;
}

/** A task itself, the path of a task file, or a task that has been loaded. */
export type TaskRef = Task | string | LoadedTask;

const CODE = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];

export async function loadTask(ref: TaskRef): Promise<LoadedTask> {
  if (isLoaded(ref)) return ref;
  if (typeof ref !== 'string') {
    checkTask(ref);
    return { task: ref, path: null };
  }
  const path = resolve(ref);
  const kind = extname(path).toLowerCase();
  if (!(await stat(path).catch(() => undefined))?.isFile())
    throw new UsageError(`There is no task file at ${ref}. Check the path, or make one with "amends init".`);
  if (kind !== '.json' && !CODE.includes(kind))
    throw new UsageError(`${ref} is not a task file: those end in .ts, .js or .json. The task comes before the input.`);

  try {
    const jiti = kind === '.json' ? undefined : await importerFor(path);
    const sources = await findSources(path, (specifier, parentURL) =>
      jiti?.esmResolve(specifier, { parentURL, try: true }),
    );
    const task = (jiti ? await importTask(jiti, path, sources) : await readJsonTask(path)) as Task;
    checkTask(task);
    return { task, path, sources };
  } catch (error) {
    throw new UsageError(`Cannot load ${ref}. ${messageOf(error).replace(/\nRequire stack:.*/s, '')}`, {
      cause: error,
    });
  }
}

/** Its version is read from files, and so must be known before they are edited. */
function checkTask(task: Task): void {
  compileTask(task);
  versionOf(task);
}

function isLoaded(ref: TaskRef): ref is LoadedTask {
  return isRecord(ref) && 'task' in ref && 'path' in ref;
}

async function importerFor(path: string): Promise<Jiti> {
  const { createJiti } = await import('jiti');
  return createJiti(path, { moduleCache: false, virtualModules: await ownModules(path) });
}

async function importTask(jiti: Jiti, path: string, sources: Sources): Promise<unknown> {
  const { default: task } = (await importFresh(jiti, path, sources)) as { default?: unknown };
  if (!isRecord(task) || !('name' in task || 'model' in task || 'invoke' in task))
    throw new Error('It must default-export a task: export default defineTask({ … }).');
  return task;
}

/** A task file runs with the Amends that loads it, and with its zod if the project has none, so it needs no install. */
async function ownModules(taskPath: string): Promise<Record<string, unknown>> {
  const built = (name: string): Promise<unknown> => import(pathToFileURL(distPath('src', name)).href);
  return {
    amends: await built('index.js'),
    'amends/testing': await built('testing.js'),
    // Its CommonJS build, since the stored fingerprints of schemas hold the text of zod's own functions.
    get zod() {
      try {
        return createRequire(taskPath)('zod');
      } catch {
        return createRequire(import.meta.url)('zod');
      }
    },
  };
}

async function readJsonTask(path: string): Promise<unknown> {
  const parsed: unknown = JSON.parse((await readFile(path, 'utf8')).replace(/^\uFEFF/, ''));
  if (!isRecord(parsed)) return parsed;
  const { $schema: _forEditors, validators, ...task } = parsed;
  return validators === undefined ? task : { ...task, validators: builtInValidators(validators) };
}

/** JSON names its validators: `["grounded"]`, or `{ "grounded": options }`. */
function builtInValidators(named: unknown): unknown[] {
  const entries = (Array.isArray(named) ? named : [named]).flatMap((each): [unknown, unknown][] =>
    isRecord(each) ? Object.entries(each) : [[each, true]],
  );
  return entries.map(([name, options]) => {
    if (name === 'grounded')
      return grounded(options === true ? undefined : (options as Parameters<typeof grounded>[0]));
    throw new Error(
      `validators: ${JSON.stringify(name)} is not built in. A JSON task can use { "grounded": { "fields": […] } }; other rules need a TypeScript task.`,
    );
  });
}
