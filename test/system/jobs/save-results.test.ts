import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import readWorkbook from 'read-excel-file/node';
import { expect, test, vi } from 'vitest';
import * as evidence from '../../../src/jobs/report/evidence.js';
import { removeSavedResults, saveResults } from '../../../src/jobs/save-results.js';
import { markJudgedBy } from '../../../src/ledger/items/transitions.js';
import { JOB, onBothDatabases } from '../../ledger/support.js';
import { byId, finishedJob } from '../../review/certify/support.js';
import { scratch } from '../../support/scratch.js';

const schema = { type: 'object', properties: { label: { enum: ['é', 'b'] } }, required: ['label'] };
const answers = (count, from) => byId(count, () => ({ label: 'é' }), from);

/** `save` checks the file against a whole export, and gives the ids of the rows that were worked out for it. */
async function jobOf(place = { dataDir: scratch() }) {
  const desk = await finishedJob({ schema }, answers(6), { place, text: (id) => `${id} é` });
  const [dataDir, folder] = [place.dataDir, scratch()];
  const workedOut = vi.spyOn(evidence, 'evidenceByItem');
  const contentOf = (path) => (path.endsWith('.xlsx') ? readWorkbook(path) : readFileSync(path, 'utf8'));
  async function save(name?) {
    workedOut.mockClear();
    const path = await saveResults(desk.read, await desk.job(), dataDir, { out: name && join(folder, name) });
    const ids = workedOut.mock.calls.flatMap(([, , items]) => items.map(({ id }) => id));
    const whole = join(folder, `whole-${name ?? 'results.jsonl'}`);
    await desk.client.export('receipts', whole);
    expect(await contentOf(path)).toEqual(await contentOf(whole));
    return ids.sort();
  }
  return { desk, dataDir, folder, save, kept: join(dataDir, 'results', 'receipts.jsonl') };
}

onBothDatabases((place) => {
  test('only the rows that have changed are worked out again', async () => {
    const { desk, save, kept } = await jobOf(await place());
    expect(await save()).toHaveLength(6);
    const { ino } = statSync(kept);
    expect(await save()).toEqual([]);
    expect(statSync(kept).ino).toBe(ino);

    await desk.add(answers(1, 6));
    expect(await save()).toEqual(['r6']);

    // None of these raises an item's revision.
    await desk.run(markJudgedBy, { job: JOB, seq: 2, revision: 2 }, 'v2');
    await desk.run(markJudgedBy, { job: JOB, seq: 4, revision: 2 }, 'v1', { confidence: 0.5 });
    const names = { job: JOB, seq: 5, key: 'k', purpose: 'ask', task_name: 'receipts', asked_by: 'v1', reply: '{}' };
    const counts = {
      round: 1,
      number: 1,
      counted: 0,
      input_tokens: 9,
      output_tokens: 9,
      duration_ms: 1,
      recorded_at: 1,
    };
    await desk.run((db) =>
      db
        .insertInto('calls')
        .values({ ...names, ...counts })
        .execute(),
    );
    expect(await save()).toEqual(['r1', 'r3', 'r4']);

    // A ledger that was restored from a backup comes to the same revision with another value.
    const other = { value: '{"label":"b"}', updated_at: 1 };
    await desk.run((db) => db.updateTable('items').set(other).where('seq', '=', 1).execute());
    expect(await save()).toEqual(['r0']);

    await desk.run((db) => db.updateTable('items').set({ position: 2.5 }).where('seq', '=', 7).execute());
    expect(await save()).toEqual([]);
  });
});

test('the files follow a certificate from its checks to its end', async () => {
  const { desk, save } = await jobOf();
  await save('out.xlsx');
  // So strict a target has every value checked. A looser one may, by chance, ask for no check at all.
  await desk.certify(0.3);
  await save('out.xlsx');
  await desk.work(() => ({ label: 'é' }));
  expect(await save('out.xlsx')).toHaveLength(6);
  await desk.add(answers(1, 6));
  expect(await save('out.xlsx')).toEqual(['r6']);
  const [{ id }] = await desk.client.review.decisions('receipts', { limit: 1 });
  await desk.undo(id);
  expect(await save('out.xlsx')).toHaveLength(6);
});

test.each([undefined, 'out.jsonl', 'out.csv'])(
  'a file that was edited, cut or deleted is written again: %s',
  async (name) => {
    const { folder, save, kept } = await jobOf();
    const path = name ? join(folder, name) : kept;
    await save(name);
    const { ino } = statSync(path);
    await save(name);
    expect(statSync(path).ino).toBe(ino);

    const text = readFileSync(path, 'utf8');
    for (const spoilt of [text.replace('r1', 'rX'), text.slice(0, 200)]) {
      writeFileSync(path, spoilt);
      expect(await save(name)).toHaveLength(name ? 0 : 6);
    }
    rmSync(path);
    await save(name);
  },
);

test('nothing is kept of a removed job, or where there is no data directory', async () => {
  const { desk, dataDir, folder, save, kept } = await jobOf();
  await save('out.csv');
  await removeSavedResults(dataDir, 'receipts');
  expect(readdirSync(dirname(kept))).toEqual([]);

  const [none, out] = [join(folder, 'none'), join(folder, 'other.csv')];
  await saveResults(desk.read, await desk.job(), none, { out });
  expect([none, out].filter(existsSync)).toEqual([out]);
});

test('results are not saved once another run has replaced rows', async () => {
  const { desk, dataDir, save } = await jobOf();
  await save();
  await expect(saveResults(desk.read, await desk.job(), dataDir, { inputRevision: 7 })).rejects.toThrow('Another run');
});
