// A function names the tasks that it asks as variables of its closure, which only V8's inspector can read. They are
// found there, and not as a file is loaded, so that a task has one version whether it comes as a file or as an object.
import { isCollection, valuesNamedBy } from './closures.js';
import { compileTask } from './define.js';
import type { Task } from './definition.js';

const found = new WeakMap<CallableFunction, Task[]>();

/** The tasks that a function can ask: those that it or its helpers name, alone or in an object, a list or a `Map`. */
export function tasksNamedBy(code: CallableFunction): Task[] {
  const tasks = found.get(code) ?? search(code);
  found.set(code, tasks);
  return tasks;
}

/** A helper's own helpers are followed only where one of the two says `ask`, as a library's go on for ever. */
function search(code: CallableFunction): Task[] {
  const tasks = new Set<Task>();
  const seen = new Set<unknown>();
  const visit = (value: unknown, isNear: boolean): void => {
    if (seen.has(value)) return;
    if (typeof value === 'function') {
      const asks = /\bask\b/.test(String(value));
      if (!asks && !isNear) return;
      seen.add(value);
      for (const named of valuesNamedBy(value, isTask)) visit(named, asks || value === code);
    } else if (isCollection(value)) {
      seen.add(value);
      if (isTask(value)) tasks.add(value);
      else for (const entry of entriesOf(value)) visit(entry, isNear);
    }
  };
  visit(code, true);
  return [...tasks];
}

/** It runs no getter. */
function entriesOf(collection: object): Iterable<unknown> {
  if (collection instanceof Map || Array.isArray(collection)) return collection.values();
  return Object.values(Object.getOwnPropertyDescriptors(collection)).map(({ value }) => value);
}

function isTask(value: object): value is Task {
  if (!('name' in value && ('invoke' in value || 'model' in value))) return false;
  try {
    compileTask(value as Task);
    return true;
  } catch {
    return false;
  }
}
