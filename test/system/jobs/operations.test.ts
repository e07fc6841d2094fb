import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { sql } from 'kysely';
import Database from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/client.js';
import { openLedger } from '../../../src/ledger/ledger.js';
import { scratch } from '../../support/scratch.js';
import { desk } from './support.js';

const rowsOf = (count, more = {}) => Array.from({ length: count }, (_, at) => ({ id: `r${at + 1}`, ...more }));
const totalsOf = (count, totals) => Object.fromEntries(rowsOf(count).map(({ id }, at) => [id, totals(at + 1)]));
const small = { small: (total) => total < 10 };

/** Runs `command` while the ledger fails every write that matches `when`, which stops it between two transactions. */
async function cutShort({ dataDir }, when, command) {
  const ledger = await openLedger({ dataDir });
  await sql.raw(`create trigger cut before ${when} begin select raise(abort, 'cut short'); end`).execute(ledger.read);
  await expect(command()).rejects.toThrow('cut short');
  await sql`drop trigger cut`.execute(ledger.read);
  await ledger.close();
}

test('a changed row of a load that was cut short brings no advice to resume, which would be refused', async () => {
  const { user, client, task } = await desk({});
  const submit = (note) => client.submit(task(small, { prompt: '{{note}}' }), rowsOf(600, { note }));
  await cutShort(user, 'insert on items when new.seq > 500', () => submit('old'));
  await expect(submit('new')).rejects.toThrow(/500 rows has changed.*another input\.$/);
});

test('a load that was cut short is refused by name, until the same rows come again', async () => {
  const { user, client, task } = await desk({});
  const rows = rowsOf(600);
  await cutShort(user, 'insert on items when new.seq > 500', () => client.submit(task(small), rows));

  const named = /load of job "totals" was interrupted.*600 rows/;
  expect(await client.status('totals')).toMatchObject({ total: 500, state: 'paused', pause: { code: 'unfinished' } });
  await expect(client.resume('totals')).rejects.toThrow(named);
  await expect(client.export('totals', join(user.dir, 'out.csv'))).rejects.toThrow(named);
  await expect(client.submit(task(small), rows.slice(0, 550))).rejects.toThrow(/This input has other rows/);

  expect(await client.submit(task(small), rowsOf(601))).toMatchObject({ added: 101 });
  expect(await client.status('totals')).toMatchObject({ total: 601, state: 'open' });

  // A cancel needs nothing but the ledger, so whatever comes next finishes it.
  await cutShort(user, 'update on items when new.seq > 500', () => client.cancel('totals'));
  expect((await client.status('totals')).pause.message).toMatch(/cancel of job "totals" was interrupted/);
  await client.resume('totals');
  expect((await client.status('totals')).counts).toMatchObject({ cancelled: 601, pending: 0 });

  // A retry goes on from where it was, and leaves alone what has ended again meanwhile.
  const again = { status: ['cancelled', 'failed'], hint: 'Look again.' };
  await cutShort(user, 'update on items when new.seq > 500', () => client.retry('totals', again));
  const ledger = await openLedger({ dataDir: user.dataDir });
  onTestFinished(() => ledger.close());
  await sql`update items set status = 'failed' where seq = 1`.execute(ledger.read);
  expect(await client.retry('totals', again)).toBe(101);
  expect(await client.status('totals')).toMatchObject({ state: 'open', counts: { failed: 1, pending: 600 } });
});

test('after a recheck or a purge that was cut short, only repeating it goes on', async () => {
  const { user, client, task, run, standing } = await desk({ a: [1], b: [7] });
  const [loose, strict] = [small, { tiny: (total) => total < 5 }].map((rules) => task(rules, { onExhausted: 'fail' }));
  await run(loose);
  await cutShort(user, 'update on items when new.seq = 2', () => client.recheck('totals', strict, { apply: true }));
  for (const command of [() => run(strict), standing, () => client.report('totals'), () => client.retry('totals')])
    await expect(command()).rejects.toThrow(/recheck of job "totals" was interrupted/);
  await client.recheck('totals', strict, { apply: true });
  expect(await standing()).toEqual({ a: 'accepted 1', b: 'failed' });

  await cutShort(user, 'delete on jobs', () => client.purge('totals'));
  for (const command of [() => run(strict), standing, () => client.resume('totals'), () => client.cancel('totals')])
    await expect(command()).rejects.toThrow(/purge of job "totals" was interrupted/);
  await client.purge('totals');
  expect(await client.submit(strict, rowsOf(1))).toMatchObject({ added: 1 });
});

test('two loads of one job at once take turns, so the second sees that its rows are other rows', async () => {
  const { user, client, task } = await desk({});
  const other = await connect({ dataDir: user.dataDir });
  onTestFinished(() => other.close());
  const byText = task(small, { prompt: '{{text}}' });
  const outcomes = await Promise.allSettled(
    [client, other].map((each, at) => each.submit(byText, [{ text: `file ${at}` }])),
  );
  expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringMatching(/1 row has changed/)]);
});

test("a run whose rows another has replaced is not given the other's answers", async () => {
  const { user, client, task, run } = await desk({ x: [1], y: [2] });
  const byText = task(small, { prompt: '{{text}}' });
  const { inputRevision } = await client.submit(byText, [{ text: 'x' }]);
  await run(byText, {}, [{ text: 'x' }, { text: 'x' }]);
  expect(await client.export('totals', join(user.dir, 'added.csv'), { inputRevision })).toBe(2);

  await run(byText, { acceptChanges: true }, [{ text: 'y' }]);
  const out = join(user.dir, 'replaced.csv');
  await expect(client.export('totals', out, { inputRevision })).rejects.toThrow(/Another run has since replaced rows/);
  expect(existsSync(out)).toBe(false);
});

test('a file that is saved again while it loads is not taken for whole', async () => {
  const { user, client, task } = await desk({});
  const path = join(user.dir, 'rows.csv');
  writeFileSync(path, 'id\na\nb\n');
  const prompt = ({ id }) => {
    writeFileSync(path, 'id\na\n');
    return id;
  };
  await expect(client.submit(task(small, { prompt }), path)).rejects.toThrow(/changed while job "totals" was loading/);
  expect((await client.status('totals')).pause.code).toBe('unfinished');
});

test('a pilot on changed rows asks about its sample alone', async () => {
  const { model, task, run } = await desk({}, { answer: () => ({ total: 1 }) });
  const noted = task(small, { prompt: '{{id}} {{note}}' });
  await run(noted, {}, rowsOf(12, { note: 'old' }));
  const status = await run(noted, { sample: 3, acceptChanges: true }, rowsOf(12, { note: 'new' }));
  expect([model.calls.length, status.state, status.counts.pending]).toEqual([15, 'sampled', 9]);
});

test("a plain retry leaves audits and a person's pause alone, and a blank hint is no hint", async () => {
  const { client, task, run } = await desk({ good: [1], bad: [50] });
  await run(task(small, { review: { audit: 1 } }));
  await client.pause('totals');
  const settings = { concurrency: 3 };
  expect(await client.retry('totals', { hint: '', settings, task: task(small, { review: { audit: 1 } }) })).toBe(1);
  expect(await client.status('totals')).toMatchObject({ pause: { code: 'requested' }, audit: { waiting: 1 } });
  expect(await client.show('totals', 'bad')).toMatchObject({ status: 'pending', hint: null });
});

test('a ledger in which 0.2.0 stored an empty hint opens', async () => {
  const dataDir = scratch();
  writeFileSync(join(dataDir, 'ledger.db'), gunzipSync(readFileSync('test/release/0.2.0/ledger.db.gz')));
  const damaged = new Database(join(dataDir, 'ledger.db'));
  damaged.exec("update items set hint = ''");
  damaged.close();
  const client = await connect({ dataDir });
  onTestFinished(() => client.close());
  expect(await client.show('open', 'r1')).toMatchObject({ hint: null });
});

test('bad rows that end together do not pause a job that mostly passes', async () => {
  const { task, run } = await desk(totalsOf(360, (row) => [row % 4 === 0 ? 50 : 1]));
  const status = await run(task(small, { onExhausted: 'fail' }), { concurrency: 128, pauseWhen: { exhausted: 0.6 } });
  expect(status).toMatchObject({ state: 'done', counts: { accepted: 270, failed: 90 } });
});
