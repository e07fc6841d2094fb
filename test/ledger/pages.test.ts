import { expect, test } from 'vitest';
import { pagesOfResultItems, pagesWithStatus, workflowIdsOf } from '../../src/ledger/items/pages.js';
import { JOB, onBothDatabases, withJob } from './support.js';

async function idsIn(pages) {
  const ids = [];
  for await (const page of pages) ids.push(page.map(({ id }) => id));
  return ids;
}

onBothDatabases((place) => {
  test('items are chosen by status and come in input order, a page at a time', async () => {
    const { ledger, read } = await withJob(await place(), ['a', 'b', 'c', 'd']);
    const set = (seq, change) =>
      ledger.write((db) => db.updateTable('items').set(change).where('seq', '=', seq).execute());
    await set(2, { status: 'failed', workflow_id: 'of-b' });
    await set(4, { position: 0.5 });

    expect(await idsIn(pagesOfResultItems(read, JOB, ['pending'], 2))).toEqual([['d', 'a'], ['c']]);
    expect(await idsIn(pagesWithStatus(read, JOB, ['failed', 'rejected']))).toEqual([['b']]);
    expect(await idsIn(pagesWithStatus(read, JOB, []))).toEqual([]);
    expect(await workflowIdsOf(read, JOB)).toEqual(['of-b']);
  });
});
