import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('types flow from stage to stage, and the examples compile', () => {
  const command = ['node_modules/typescript/bin/tsc', '--project', 'test/inline/types'];
  const { stdout, status } = spawnSync(process.execPath, command, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
