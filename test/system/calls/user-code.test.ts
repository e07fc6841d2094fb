import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { project } from '../../support/cli.js';

test("a row on which the task's code hangs or would end the process fails alone", async () => {
  const ids = ['hangs', 'rejects', 'exits', 'throws', 'late', 'invoke', 'fine'];
  const folder = project({
    'rows.jsonl': ids.map((id) => ({ id })),
    'task.ts': `
      const never = (signal) => new Promise(() => signal.addEventListener('abort', () => console.log('aborted')));
      let wentOff;
      const lateError = new Promise((resolve) => (wentOff = resolve));
      const faults = {
        hangs: never,
        rejects: () => void Promise.reject(new Error('forgotten')),
        exits: () => process.exit(0),
        throws: () => new Promise(() => setTimeout(() => { throw new Error('in a callback'); })),
        late: () => void setTimeout(() => { wentOff(); throw new Error('afterwards'); }, 300),
        fine: () => lateError,
      };
      export default {
        name: 'faults',
        timeout: '3s',
        invoke: ({ id }, { signal }) => (id === 'invoke' ? never(signal) : id),
        validators: { rule: (id, { signal }) => faults[id](signal) },
      };`,
  });
  const { code, stderr } = await folder.amends('run', 'task.ts', 'rows.jsonl');
  expect([code, stderr.match(/^aborted$/gm)?.length], stderr).toEqual([1, 2]);
  expect((await folder.results('faults')).map(({ status, issues }) => [status, issues[0]?.message])).toEqual([
    ['failed', 'rule threw: It did not finish within the timeout of 3 s.'],
    ['failed', 'rule threw: forgotten'],
    ['failed', 'rule threw: It called process.exit(0).'],
    ['failed', 'rule threw: in a callback'],
    ['failed', 'rule, after it had returned, threw: afterwards'],
    ['failed', 'invoke threw: It did not finish within the timeout of 3 s.'],
    ['accepted', undefined],
  ]);
});

test('a row on which code fills the heap or never yields ends one run, and the next finishes the rest', {
  tags: 'long',
}, async () => {
  const folder = project({
    'rows.jsonl': ['fills', 'loops', 'fine'].map((id) => ({ id })),
    'task.mjs': `
      const faults = {
        fills() {
          // On any machine, it blocks long enough to be suspected, and the heap is full well before the timeout.
          for (const from = process.cpuUsage(); process.cpuUsage(from).user < 1.5e6; );
          for (const kept = []; ; ) kept.push(Array(100_000).fill(0));
        },
        async loops() { await new Promise((wake) => setTimeout(wake, 1000)); /^(a+)+$/.test('a'.repeat(99) + '!'); },
        fine() {},
      };
      export default { name: 'faults', timeout: '5s', invoke: ({ id }) => id, validators: { rule: (id) => faults[id]() } };`,
  });
  const env = { NODE_OPTIONS: '--max-old-space-size=400' };
  const run = () => folder.start(['run', 'task.mjs', 'rows.jsonl', '--json'], { env }).exited;
  expect(await run()).toMatchObject({ code: null, stderr: expect.stringContaining('out of memory') });
  expect(await run()).toMatchObject({
    code: null,
    stderr: expect.stringMatching(/"fills" has failed.*"loops", rule/s),
  });
  expect(await run()).toMatchObject({ code: 1, json: { counts: { accepted: 1, failed: 2 } } });
});

test('a task file that exits as it loads does not look like success', async () => {
  const folder = project({ 'rows.jsonl': [{ id: 'a' }], 'task.ts': 'process.exit(0);' });
  expect(await folder.amends('run', 'task.ts', 'rows.jsonl')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('ended the process'),
  });
});

test("a program's own worker leaves process.exit alone, and names a row that blocks it without killing it", {
  tags: 'long',
}, async () => {
  const { dir, dataDir } = project();
  const program = `
    const { start } = require('amends/worker');
    const { exit, reallyExit } = process;
    function rule(id) {
      // Until well after the limit of 5 s, in CPU time.
      for (const from = process.cpuUsage(); id === 'blocks' && Object.values(process.cpuUsage(from)).reduce((a, b) => a + b) < 7e6; );
    }
    const task = { name: 'hosted', timeout: '1s', invoke: ({ id }) => id, validators: { rule } };
    start({ dataDir: process.argv[1], singleMachine: true, tasks: [task] }).then(async (worker) => {
      await worker.submit(task, [{ id: 'blocks' }]);
      await worker.runJob('hosted');
      await worker.client.export('hosted', process.argv[2]);
      await worker.close();
      console.log(process.exit === exit, process.reallyExit === reallyExit);
    });`;
  const args = ['--input-type=commonjs', '--eval', program, dataDir, join(dir, 'out.jsonl')];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toBe('true true\n');
  expect(stderr.match(/"blocks", rule has blocked/g)).toHaveLength(1);
});
