import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.js';
import { open } from './support.js';

const [NORMAL, FULL] = [1, 2];

test('SQLite waits for the disk at every commit, unless all that is in it is expendable', async () => {
  const ledger = await open({ dataDir: scratch() });
  const level = async (db) => (await sql`select * from pragma_synchronous`.execute(db)).rows[0].synchronous;
  const [write, expendable] = [
    () => ledger.write(level),
    (work = level) => ledger.write(work, undefined, { expendable: true }),
  ];

  for (const _ of [1, 2]) expect([await expendable(), await write()]).toEqual([NORMAL, FULL]);
  expect(await Promise.all([expendable(), write()])).toEqual([FULL, FULL]);
  await expect(expendable(() => Promise.reject(new Error('Failed.')))).rejects.toThrow('Failed.');
  expect(await write()).toBe(FULL);
});
