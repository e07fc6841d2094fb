import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { historyFromJSON } from '@temporalio/common/lib/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect, verify } from '../../src/client/index.js';
import { OwnerCodec } from '../../src/engine/owner-codec.js';
import { workflowBundle } from '../../worker/bundle.js';
import { start } from '../../worker/index.js';
import { modelServer, project } from '../support/cli.js';
import { ownEngine } from '../support/engine.js';
import { callsByRow, right, rows } from '../support/totals.js';
import { reviewPerfectly } from '../system/certify/support.js';
import { answer, boughtFrom, restoreBatch } from './under-way.js';

const releases = readdirSync('test/release').filter((name) => /^\d/.test(name));

const formOf = ({ body, messages }) => ({ temperature: body.temperature, roles: messages.map(({ role }) => role) });
/** A job goes on re-asking as it began: before 0.4.0, with the answer shown, and no temperature. */
const FORMER_FORM = { temperature: undefined, roles: ['system', 'user', 'assistant', 'user'] };
const NOTE_FORM = { temperature: 0, roles: ['system', 'user'] };

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR') }));

test('the present version has been recorded', () => {
  expect(releases).toContain(JSON.parse(readFileSync('package.json', 'utf8')).version);
});

describe.each(releases)('release %s', (release) => {
  const pathOf = (name) => join('test/release', release, name);
  const read = (name) => readFileSync(pathOf(name));
  /** The key to its engine's payloads, which were open before 0.4.0. */
  const access = existsSync(pathOf('access.json.gz')) && gunzipSync(read('access.json.gz')).toString();
  const reAskForm = /^0\.[123]\./.test(release) ? FORMER_FORM : NOTE_FORM;

  /** A user's folder with the data directory that the release left. */
  function upgraded(files, env = {}) {
    ownEngine();
    const folder = project(files, env);
    mkdirSync(join(folder.dataDir, 'engine'), { recursive: true });
    writeFileSync(join(folder.dataDir, 'ledger.db'), gunzipSync(read('ledger.db.gz')));
    writeFileSync(join(folder.dataDir, 'engine', 'temporal.db'), gunzipSync(read('temporal.db.gz')));
    if (access) writeFileSync(join(folder.dataDir, 'engine', 'access.json'), access);
    return folder;
  }

  test('the histories of its items replay, and a doctored one does not', async () => {
    const recorded = JSON.parse(gunzipSync(read('histories.json.gz')).toString()).filter(({ type }) => type === 'item');
    const doctored = JSON.parse(JSON.stringify(recorded[0]).replace('amends.syncItem', 'amends.other'));
    const histories = [...recorded, doctored].map(({ workflowId, history }) => ({
      workflowId,
      history: historyFromJSON(history),
    }));

    const failed = [];
    const payloadCodecs = access
      ? [new OwnerCodec(JSON.parse(access), { historyOf: async () => {}, onRefused() {} })]
      : [];
    for await (const { workflowId, error } of Worker.runReplayHistories(
      { workflowBundle: await workflowBundle(), dataConverter: { payloadCodecs } },
      histories,
    ))
      if (error) failed.push([workflowId, error.name]);
    expect(failed).toEqual([[doctored.workflowId, 'DeterminismViolationError']]);
  });

  test('its data directory opens whole: results stand, pending items finish, and waiting ones are decided', async () => {
    const startedAt = Date.now();
    const server = await modelServer({ answer: right });
    const { dataDir, json } = upgraded({
      'task.json': readFileSync('test/release/task.json'),
      'rows.jsonl': rows(8),
    });
    const client = await connect({ dataDir });
    for (const [job, expected] of Object.entries(JSON.parse(read('results.json').toString()))) {
      const found = [];
      for await (const row of client.results(job)) found.push(row);
      expect(found).toMatchObject(expected);
    }
    await client.close();

    const resumed = await json('run', 'task.json', 'rows.jsonl', '--job', 'open', ...server.flags);
    expect(resumed.counts).toMatchObject({ accepted: 5, in_review: 3, pending: 0 });
    expect([callsByRow(server), server.calls.map(({ attempt }) => attempt)]).toEqual([{ r7: 1, r8: 1 }, [2, 2]]);
    expect(server.calls.map(formOf)).toEqual([reAskForm, reAskForm]);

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

  test.runIf(existsSync(pathOf('proof.json.gz')))(
    'its proof holds, and so does one made anew from its ledger',
    async () => {
      const handedOver = (name) => gunzipSync(read(`${name}.gz`));
      const { dataDir } = upgraded({
        'certified.csv': handedOver('certified.csv'),
        'proof.json': handedOver('proof.json'),
      });
      const [file, proof, again] = ['certified.csv', 'proof.json', 'again.json'].map((name) =>
        join(dataDir, '..', name),
      );
      const verified = await verify(file, proof);
      expect(verified).toMatchObject({ holds: true });

      const client = await connect({ dataDir });
      onTestFinished(() => client.close());
      await client.exportFull('delivered', file, { certified: true, proof: again });
      expect(await verify(file, again)).toEqual(verified);
    },
  );

  test.runIf(existsSync(pathOf('under-way.json.gz')))(
    'its provider batch, split document and open certificate are finished, and nothing is bought twice',
    async () => {
      const { jobs, batch, bought } = JSON.parse(gunzipSync(read('under-way.json.gz')).toString());
      const server = await modelServer({ answer });
      await restoreBatch(server, batch);
      const { dataDir, write, json, results } = upgraded({}, { OPENAI_COMPATIBLE_BASE_URL: server.url });
      const finish = async (job) => {
        write(`${job}.json`, jobs[job].task);
        write(`${job}.jsonl`, jobs[job].rows);
        await json('run', `${job}.json`, `${job}.jsonl`);
        return results(job);
      };
      // It keeps one engine up for all the commands.
      const desk = await start({ dataDir, serve: 'nothing' });
      onTestFinished(() => desk.close());
      await desk.client.temporal();

      const batched = await finish('batched');
      expect(batched.map(({ value }) => value?.total)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
      // The release's own batch, and one for the re-ask of row 10.
      expect(server.batches.map(({ lines }) => lines.length)).toEqual([9, 1]);

      const [document] = await finish('split');
      expect(document).toMatchObject({ status: 'accepted', value: { totals: [1, 2, 3, 4] } });

      await finish('certified');
      const open = (await desk.client.status('certified')).certificate;
      expect(open).toMatchObject({ state: 'open', reviewed: 2 });
      await reviewPerfectly(desk.client, 'certified');
      expect((await desk.client.status('certified')).certificate).toMatchObject({ state: 'certified', maxError: 0.3 });

      // The batches' ten lines and the document's last two parts.
      expect(server.calls.length).toBe(12);
      expect(new Set(server.calls.map(({ body }) => body.temperature))).toEqual(new Set([reAskForm.temperature]));
      expect(server.calls.filter(({ feedback }) => feedback).map(formOf)).toEqual([reAskForm]);
      expect(boughtFrom(server).filter((question) => bought.includes(question))).toEqual([]);
    },
  );
});
