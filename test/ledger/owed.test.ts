import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { placesFor } from '../../src/client/owed.js';
import { addItems } from '../../src/ledger/intake.js';
import { findItem, transition } from '../../src/ledger/items.js';
import { pauseJob } from '../../src/ledger/jobs.js';
import { awakeItems, countHearing, dropHearing, hasOwed, nextInLine, setOwed } from '../../src/ledger/owed.js';
import { setClaim, waitingItems } from '../../src/ledger/reviews.js';
import { JOB, onBothDatabases, open, withJob } from './support.js';

const LIMITS = { hearing: 2, asking: 1 };
const seqsOf = (items) => items.map(({ seq }) => seq);

/** Items 1 to 4 wait for review and 5 and 6 for a new round, and none of their workflows knows. */
async function withLine(options) {
  const ledger = await withJob(options, [...'abcdef']);
  for (let seq = 1; seq <= 6; seq++) {
    const change = { status: seq <= 4 ? 'in_review' : 'pending', workflowId: `item/${seq}`, owed: 'asleep' };
    await ledger.run(transition, { job: JOB, seq, revision: 1 }, 'op', change);
  }
  return { ...ledger, next: async () => nextInLine(ledger.read, JOB, LIMITS) };
}

onBothDatabases((place) => {
  test('each errand has places of its own, and one that ends makes room for the next', async () => {
    const { read, run, next } = await withLine(await place());
    const first = await next();
    expect(first[0]).toEqual({ job: JOB, seq: 1, revision: 2, workflowId: 'item/1' });
    expect(seqsOf(first)).toEqual([1, 2, 5]);

    await run(setOwed, first, 'awake');
    expect(await next()).toEqual([]);
    expect(seqsOf(await awakeItems(read, JOB)).sort()).toEqual([1, 2, 5]);

    await run(setOwed, [first[0]], 'no');
    expect(seqsOf(await next())).toEqual([3]);
    expect(await countHearing(read, JOB)).toBe(3);
  });

  test('a late word neither settles a newer change nor brings back one that was settled', async () => {
    const { read, run, next } = await withLine(await place());
    const [changed, settled] = await next();
    await run(transition, changed, 'op', { status: 'rejected', owed: 'asleep' });
    await run(setOwed, [changed, settled], 'no');
    await run(setOwed, [settled], 'asleep');
    expect(await countHearing(read, JOB)).toBe(3);
    expect(seqsOf(await nextInLine(read, JOB, { hearing: 9, asking: 0 })).sort()).toEqual([1, 3, 4]);
  });

  test('items that users started take no place, and a pause holds only those that would ask', async () => {
    const { read, run, next } = await withLine(await place());
    await run(addItems, JOB, [{ id: 'own', row: {}, hash: 'hash', workflowId: 'theirs' }]);
    expect(seqsOf(await next())).toEqual([1, 2, 5]);

    await run(pauseJob, JOB, { code: 'budget', message: '' });
    expect(seqsOf(await next())).toEqual([1, 2]);
    await run(dropHearing, JOB);
    expect(await hasOwed(read, JOB)).toBe(false);
  });

  test.for([
    ['is decided', (run, item) => run(transition, item, 'op', { status: 'rejected' })],
    ['is let go', (run, item) => run(setClaim, item, null)],
    ['expires', () => vi.setSystemTime(Date.now() + 60_000)],
  ])('the line makes way for a claim, until ten seconds after it %s', async ([, end]) => {
    const { read, run, job } = await withLine(await place());
    vi.setSystemTime(Date.now());
    onTestFinished(() => vi.useRealTimers());
    const item = { job: JOB, seq: 1, revision: 2 };
    const placesAfter = async (ms) => {
      vi.setSystemTime(Date.now() + ms);
      return (await placesFor(read, await job())).hearing;
    };
    expect(await placesAfter(0)).toBe(16);
    await run(setClaim, item, { by: 'ana', until: Date.now() + 60_000 });
    expect(await placesAfter(0)).toBe(2);
    await end(run, item);
    expect((await findItem(read, JOB, item)).claim).toBeNull();
    expect(await placesAfter(9_999)).toBe(2);
    expect(await placesAfter(1)).toBe(16);
  });

  test('an item that was let go is free at once, even by a clock that is behind', async () => {
    const { read, run } = await withLine(await place());
    await run(setClaim, { job: JOB, seq: 1 }, null);
    vi.setSystemTime(Date.now() - 60_000);
    onTestFinished(() => vi.useRealTimers());
    expect(await waitingItems(read, JOB, { freeFor: 'ana', limit: 1 })).toMatchObject([{ seq: 1, claim: null }]);
  });

  test('what a ledger of format 1 owed is in line', async () => {
    const options = await place();
    const { run } = await withLine(options);
    await run(async (db) => {
      for (const index of ['items_owed', 'items_claimed']) await sql`drop index ${sql.id(index)}`.execute(db);
      await sql`create index items_owed on items (job, owed, seq) where owed = 1`.execute(db);
      await sql`update meta set value = '1' where name = 'format'`.execute(db);
    });
    const { read } = await open(options);
    expect(await read.selectFrom('meta').select('value').where('name', '=', 'format').execute()).toEqual([
      { value: '2' },
    ]);
    expect(seqsOf(await nextInLine(read, JOB, LIMITS))).toEqual([1, 2, 5]);
  });
});
