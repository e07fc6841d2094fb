import { writeFileSync } from 'node:fs';
import Module, { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadTask } from '../../src/task/load.js';
import { versionOf } from '../../src/task/version.js';
import { scratch } from '../support/scratch.js';

const task = (name) => `{ name: '${name}', invoke: () => limit() }`;
const esm = (from) => (name) => `import { limit } from '${from}';\nawait 0;\nexport default ${task(name)};`;
const cjs = (from) => (name) => `const { limit } = require('${from}');\nmodule.exports = ${task(name)};`;
const esmLimit = (value) => `export const limit = () => ${value};`;
const cjsLimit = (value) => `exports.limit = () => ${value};`;

test.each([
  ['task.ts', 'limit.ts', esm('./limit.ts'), esmLimit],
  ['task.ts', 'limit.mjs', esm('./between.mjs'), esmLimit],
  ['task.mjs', 'limit.mjs', esm('./between.mjs'), esmLimit],
  ['task.mjs', 'limit.cjs', esm('./limit.cjs'), cjsLimit],
  ['task.cjs', 'limit.cjs', cjs('./limit.cjs'), cjsLimit],
])('edits of %s and of %s are loaded, and add no loader hook', async (taskFile, limitFile, taskText, limitText) => {
  const register = vi.spyOn(Module, 'register');
  syncBuiltinESMExports();
  onTestFinished(() => {
    register.mockRestore();
    syncBuiltinESMExports();
  });
  const dir = scratch();
  writeFileSync(join(dir, 'between.mjs'), "export * from './limit.mjs';");
  const loadWith = async (name, limit) => {
    writeFileSync(join(dir, taskFile), taskText(name));
    writeFileSync(join(dir, limitFile), limitText(limit));
    return (await loadTask(join(dir, taskFile))).task;
  };

  const tasks = [await loadWith('a', 1), await loadWith('a', 22), await loadWith('bb', 333)];
  expect(tasks.map(({ name, invoke }) => `${name} ${invoke()}`)).toEqual(['a 1', 'a 22', 'bb 333']);
  expect(versionOf(tasks[1])).not.toBe(versionOf(tasks[0]));
  expect(register).not.toHaveBeenCalled();
});
