import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { workflowBundle } from '../../worker/bundle.js';
import { start } from '../../worker/index.js';
import { modelServer, project } from '../support/cli.js';
import { ownEngine } from '../support/engine.js';
import { scratch } from '../support/scratch.js';
import { callsByRow, right, rows } from '../support/totals.js';
import { publicSurface } from './surface.js';

const releases = readdirSync('test/release').filter((name) => /^\d/.test(name));

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR') }));

describe.each(releases)('release %s', (release) => {
  const read = (name) => readFileSync(join('test/release', release, name));

  test('all that its programs could name is still there', async () => {
    const now = await publicSurface(scratch());
    const released = read('surface.txt').toString().trim().split(/\r?\n/);
    expect(released.filter((line) => !now.includes(line))).toEqual([]);
  });

  test('the histories of every workflow replay, and a doctored one does not', async () => {
    const recorded = JSON.parse(gunzipSync(read('histories.json.gz')).toString());
    expect(new Set(recorded.map(({ type }) => type))).toEqual(
      new Set(['item', 'job', 'lane', 'reviewQueue', 'session']),
    );
    const doctored = JSON.parse(
      JSON.stringify(recorded.find(({ type }) => type === 'job')).replace('amends.planPass', 'amends.other'),
    );
    const histories = [...recorded, { ...doctored, workflowId: 'doctored' }].map(({ workflowId, history }) => ({
      workflowId,
      history: historyFromJSON(history),
    }));

    const failed = [];
    for await (const { workflowId, error } of Worker.runReplayHistories(
      { workflowBundle: await workflowBundle() },
      histories,
    ))
      if (error) failed.push([workflowId, error.name]);
    expect(failed).toEqual([['doctored', 'DeterminismViolationError']]);
  });

  test('its data directory opens whole: results stand, pending items finish, and waiting ones are decided', async () => {
    ownEngine();
    const startedAt = Date.now();
    const server = await modelServer({ answer: right });
    const { dataDir, json, results } = project({
      'task.json': readFileSync('test/release/task.json'),
      'rows.jsonl': rows(8),
    });
    mkdirSync(join(dataDir, 'engine'), { recursive: true });
    writeFileSync(join(dataDir, 'ledger.db'), gunzipSync(read('ledger.db.gz')));
    writeFileSync(join(dataDir, 'engine', 'temporal.db'), gunzipSync(read('temporal.db.gz')));
    for (const [job, expected] of Object.entries(JSON.parse(read('results.json').toString())))
      expect(await results(job)).toMatchObject(expected);

    const resumed = await json('run', 'task.json', 'rows.jsonl', '--job', 'open', ...server.flags);
    expect(resumed.counts).toMatchObject({ accepted: 5, in_review: 3, pending: 0 });
    expect([callsByRow(server), server.calls.map(({ attempt }) => attempt)]).toEqual([{ r7: 1, r8: 1 }, [2, 2]]);

    const decided = await json('review', 'approve', 'open', 'r1', '--value', '{"total":1}', '--revision', '2');
    expect(decided).toMatchObject({ applied: true, status: 'approved' });

    // The workflow that the release left open takes a retry, follows its round in a lane, and ends.
    const desk = await start({ dataDir, serve: 'reviews', tasks: [join(dataDir, '..', 'task.json')] });
    onTestFinished(() => desk.close());
    const { workflowId } = await desk.client.show('open', 'r2');
    const item = (await desk.client.temporal()).workflow.getHandle(workflowId);
    expect((await item.describe()).startTime.getTime()).toBeLessThan(startedAt);
    await item.signal('decide', { action: 'retry', by: 'ana' });
    expect(await item.result()).toMatchObject({ status: 'accepted', value: { total: 2 } });
  });
});
