import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineSession, defineTask, grounded } from '../../src/index.js';
import { loadTask } from '../../src/task/load.js';
import { syntaxOf } from '../../src/task/syntax.js';
import { isVersionOf, versionOf } from '../../src/task/version.js';
import { scratch } from '../support/scratch.js';

const base = defineTask({ name: 't', model: 'simulated', prompt: '{{text}}', schema: z.object({ a: z.string() }) });

const changesSince = (task, version) =>
  ['asks', 'judges'].filter((_, at) => versionOf(task).split('-')[at] !== version.split('-')[at]);

test.each([
  [['asks'], { instructions: 'Be brief.' }],
  [['asks'], { prompt: (row) => row.text }],
  [['asks'], { schema: z.object({ a: z.string().refine((a) => a !== '') }) }],
  [['asks'], { examples: { from: 'reviews' } }],
  [['judges'], { validators: { rule() {} } }],
  [['judges'], { validators: [grounded(['a'])] }],
  [['judges'], { confidence: () => 1 }],
  [['asks', 'judges'], { version: 2 }],
  [[], { model: 'openai/x', maxAttempts: 9, budget: 1, onExhausted: 'fail' }],
])('edit %# changes %j', (changed, change) => {
  const edited = defineTask({ ...base, ...change });
  expect(changesSince(edited, versionOf(base))).toEqual(changed);
  expect(isVersionOf(edited, versionOf(base))).toBe(changed.length === 0);
});

test('what asks in a step asks in its pipeline, and a task that a validator asks only judges', () => {
  const pipelines = [
    (step) => ({ invoke: (row, { ask }) => ask(step, row) }),
    (step) => {
      const byType = { invoice: step, other: base };
      return { invoke: (row, { ask }) => ask(byType[row.type] ?? byType.other, row) };
    },
    (step) => {
      const steps = new Map([['invoice', step]]);
      const read = (row, context) => context.ask(steps.get(row.type), row);
      return { invoke: (row, context) => read(row, context) };
    },
    (step) => {
      const inner = defineTask({ name: 'inner', invoke: (row, { ask }) => ask(row.done ? inner : step, row) });
      return { invoke: (row, { ask }) => ask(inner, row) };
    },
  ];
  const changed = (around, edit) => {
    const [before, after] = [{}, edit].map((more) => defineTask({ name: 'p', ...around({ ...base, ...more }) }));
    return changesSince(after, versionOf(before));
  };
  for (const pipeline of pipelines) {
    expect(changed(pipeline, { instructions: 'Be brief.' })).toEqual(['asks']);
    expect(changed(pipeline, { validators: { rule() {} } })).toEqual(['judges']);
    expect(changed(pipeline, { model: 'openai/x' })).toEqual([]);
  }
  const judged = (judge) => ({ ...base, validators: { fair: (value, { ask }) => ask(judge, value) } });
  expect(changed(judged, { instructions: 'Be strict.' })).toEqual(['judges']);
});

test("a pipeline's version follows a step in another file, however that is loaded", async () => {
  const dir = scratch();
  const step = (prompt) => `export const read = { name: 'read', model: 'simulated', prompt: '${prompt}', schema: {} };`;
  const pipeline = `export default { name: 'p', invoke: (row, { ask }) => ask(read, row) };`;
  const files = {
    'steps.mjs': step('{{text}}'),
    'native.mjs': `import { read } from './steps.mjs';\n${pipeline}`,
    'transpiled.ts': `import { read } from './steps.mjs';\n${pipeline}`,
    'whole.ts': `${step('{{text}}')}\n${pipeline}`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  const versionIn = async (name) => versionOf((await loadTask(join(dir, name))).task);
  const version = await versionIn('whole.ts');
  expect([await versionIn('native.mjs'), await versionIn('transpiled.ts')]).toEqual([version, version]);

  writeFileSync(join(dir, 'steps.mjs'), step('Read: {{text}}'));
  expect(await versionIn('transpiled.ts')).not.toBe(version);
});

test('a version follows the helpers and constants that are used, however they are loaded', async () => {
  const written = {
    'limits.mjs': 'export const BASE = 5; export const LIMIT = 2 * BASE; export const UNUSED = 1;',
    'rules.mjs': `import { LIMIT } from './limits.mjs';
      const NOW = Date.now() + Math.random(), HERE = import.meta.url, total = 3;
      const judge = { name: 'judge', model: 'simulated', prompt: '{{a}}', schema: {} };
      export function isSmall({ total }) { return NOW && HERE && judge && total < LIMIT; }`,
    'words.txt': 'Not code.',
    task: `import { isSmall } from './rules.mjs';
      // The words come from './words.txt'.
      const HEAD = 'Read';
      export default { name: 't', model: 'simulated', schema: {}, prompt: (row) => HEAD + row.text,
        validators: { small(value) { isSmall(value); } } };`,
  };
  const taskWith = async (name, from = '', to = '') => {
    const dir = scratch();
    for (const [file, text] of Object.entries(written))
      writeFileSync(join(dir, file === 'task' ? name : file), text.replace(from, to));
    return (await loadTask(join(dir, name))).task;
  };
  const version = versionOf(await taskWith('task.ts'));
  for (const [changed, ...edit] of [
    [[]],
    [['asks'], "'Read'", "'Study'"],
    [['judges'], 'BASE = 5', 'BASE = 6'],
    [['judges'], 'total < LIMIT', 'total <= LIMIT'],
    [[], /UNUSED = 1|total = 3/, '$&0'],
    [[], "'judge', model: 'simulated'", "'judge', model: 'openai/x'"],
  ])
    expect(changesSince(await taskWith('task.mjs', ...edit), version), String(edit)).toEqual(changed);
});

test("a version follows the function in a schema's superRefine", () => {
  const refined = (check) => versionOf({ ...base, schema: base.schema.superRefine(check) });
  expect(refined(({ a }) => a === 'x')).not.toBe(refined(({ a }) => a === 'y'));
});

test("a session's version follows its instructions and its tools", () => {
  const chat = (more) =>
    defineSession({ name: 'chat', model: 'simulated', tools: { pay: { execute: () => 1 } }, ...more });
  const changed = (more) => changesSince(chat(more), versionOf(chat()));
  expect(changed({})).toEqual([]);
  expect(changed({ instructions: 'Be brief.' })).toEqual(['asks']);
  expect(changed({ tools: { pay: { execute: () => 1, before() {} } } })).toEqual(['judges']);
  expect(changed({ version: 2 })).toEqual(['asks', 'judges']);
});

test.each([
  ['(a) => a > 1', '(a) => a >= 1'],
  ['(a) => a === 1', "(a) => a === '1'"],
  ['(a) => a === 0', '(a) => a === null'],
  ['(a) => /x/.test(a)', '(a) => /x/i.test(a)'],
  ['(a) => (a + 1) * 2', '(a) => a + 1 * 2'],
  ['([a]) => a', '([, a]) => a'],
  ['() => `a\n b`', '() => `a\nb`'],
  ['(a) => (0, _rules.isDate)(a)', '(a) => (0, _rules.isTime)(a)'],
  ['(a) => _strict.test(a)', '(a) => _loose.test(a)'],
  ['(_a, _b) => _a.total', '(_a, _b) => _b.total'],
  ['async rule(a) { await a; }', 'async rule(a) { a; }'],
])('%j and %j are different code', (first, second) => {
  expect(syntaxOf(first)).not.toEqual(syntaxOf(second));
});

test('a task has one version, whatever compiles it', async () => {
  const dir = scratch();
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(resolve(), join(dir, 'node_modules', 'amends'), 'junction');
  symlinkSync(resolve('node_modules/zod'), join(dir, 'node_modules', 'zod'), 'junction');
  for (const name of ['esm.mts', 'cjs.cts']) copyFileSync('test/release/typescript/task.ts', join(dir, name));
  const compilerOptions = { module: 'nodenext', target: 'es2022', noCheck: true, removeComments: true };
  writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  execFileSync(process.execPath, [resolve('node_modules/typescript/lib/tsc.js'), '-p', dir]);

  const tasks = [(await import('../release/typescript/task.js')).default, require(join(dir, 'cjs.cjs')).default];
  for (const name of ['esm.mts', 'esm.mjs']) tasks.push((await loadTask(join(dir, name))).task);
  expect(new Set(tasks.map(({ validators }) => String(validators.withinLimit))).size).toBe(4);
  expect(tasks.map((task) => versionOf(task))).toEqual(Array(4).fill(versionOf(tasks[0])));
});

test('the hashes keep their values, which ledgers hold', () => {
  const rule = new Function('value', 'if (value?.a !== `x`) throw new Error("No.");');
  expect(versionOf({ ...base, schema: { type: 'object' }, validators: { rule } })).toBe('f348a89f-fea2aa7c');
});
