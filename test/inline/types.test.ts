import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('types flow from stage to stage, and the examples compile', () => {
  const command = ['node_modules/typescript/bin/tsc', '--project', 'test/inline/types'];
  const { stdout, status } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

test('the compiler names a mistyped option', () => {
  const command = ['node_modules/typescript/bin/tsc', '--project', 'test/inline/types/mistyped'];
  const { stdout } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  expect([...stdout.matchAll(/'(\w+)' does not exist/g)].map(([, option]) => option)).toEqual([
    'maxAttempt',
    'onExhaust',
  ]);
});
