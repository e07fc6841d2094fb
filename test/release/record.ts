// Records what later versions must still accept, under the version in package.json: npm run record
// Until that version is released, `npm run record -- --again` replaces its recording.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import os from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import Database from 'libsql';
import { defineSession, defineTool, NeedsReview } from '../../src/index.js';
import { loadTask } from '../../src/task/load.js';
import { simulated, startModelServer } from '../../src/testing.js';
import { start } from '../../worker/index.js';
import { handOver } from './handed-over.js';
import { leaveUnderWay } from './under-way.js';

const release = join('test/release', JSON.parse(readFileSync('package.json', 'utf8')).version);
assert.ok(!existsSync(release) || process.argv.includes('--again'), `${release} is recorded already.`);
const ofThisMachine = [process.cwd(), join(os.tmpdir(), 'amends-'), join(os.homedir(), '/'), '/node_modules/'];
const dataDir = mkdtempSync(join(os.tmpdir(), 'amends-release-'));
// Temporal names a worker after its machine.
os.hostname = () => 'recorder';

const rows = (count) => Array.from({ length: count }, (_, at) => ({ id: `r${at + 1}`, text: `Total ${at + 1}` }));
const until = async (holds) => {
  while (!(await holds())) await sleep(50);
};

// Rows 1 to 3 never pass, 4 passes at its second attempt, and the second attempts of 7 and 8 get no reply.
let endOutage;
const outage = new Promise((resolve) => {
  endOutage = () => resolve('overloaded');
});
const numberOf = ({ prompt }) => Number(prompt.split(' ')[1]);
const server = await startModelServer({
  answer: (call) => ({
    total:
      numberOf(call) <= 3 || ([4, 7, 8].includes(numberOf(call)) && call.attempt === 1)
        ? 99 + call.attempt
        : numberOf(call),
  }),
  respond: (call) => (numberOf(call) >= 7 && call.attempt === 2 ? outage : undefined),
});
const webhook = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
const task = { ...(await loadTask('test/release/task.json')).task, baseUrl: server.url };
const pay = defineTool({
  before() {
    throw new NeedsReview('A person approves payments.');
  },
  execute: () => 'Paid.',
});
const model = simulated({ plan: [{ toolCalls: [{ name: 'pay', arguments: {} }] }, { text: 'Done.' }] });
const chat = defineSession({ name: 'chat', model, state: {}, tools: { pay } });

const worker = await start({ dataDir, tasks: [task, chat], rolloverAt: 25 });
const { client } = worker;
const by = 'reviewer-1';

await worker.submit(task, rows(6), { job: 'finished' });
await worker.runJob('finished');
await client.review.decide('finished', 'r1', { action: 'approve', by, value: { total: 1 } });
await client.review.decide('finished', 'r2', { action: 'retry', by, hint: 'Look again.' });
await worker.runJob('finished');
await client.review.decide('finished', 'r2', { action: 'reject', by, reason: 'Blurred' });
const { workflow } = await client.temporal();
const signalled = workflow.getHandle((await client.show('finished', 'r3')).workflowId);
await signalled.signal('decide', 'malformed');
await signalled.signal('decide', { action: 'approve', by, reason: 'Handwritten' });
await signalled.result();

await (await client.startItem({ task: 'totals', input: { text: 'Total 4' } })).result();
await client.session(chat, 'one').send('Pay.', { turnId: 'first', wait: false });
await until(async () => (await client.jobs()).some(({ job, counts }) => job === 'chat' && counts.in_review === 1));
await client.review.decide('chat', 'one:1', { action: 'approve', by });
await client.session(chat, 'one').send('Pay.', { turnId: 'first' });

const review = { deadline: '1s', webhook: { url: `http://127.0.0.1:${webhook.address().port}`, secret: 'none' } };
await worker.submit({ ...task, name: 'hurried', review }, rows(1));
await worker.runJob('hurried');
await until(async () => (await client.progress('hurried')).counts.failed === 1);
await worker.runJob('hurried');

const delivery = await handOver(worker, dataDir);

await worker.submit(task, rows(8), { job: 'open' });
await until(async () => (await client.progress('open')).counts.pending === 2);
for (const id of ['r1', 'r2', 'r3']) await worker.untilAtRest('open', id);
await until(() => server.calls.filter((call) => numberOf(call) >= 7).length === 4);
// A waiting item has a workflow only once its id has been handed out.
await workflow.getHandle((await client.show('open', 'r2')).workflowId).query('conversation');
const underWay = await leaveUnderWay(worker, outage, dataDir);
const drained = worker.drain();
endOutage();
await drained;

const histories = [];
for await (const { workflowId, runId, type } of workflow.list({ query: "WorkflowType = 'item'" })) {
  const history = JSON.parse(historyToJSON(await workflow.getHandle(workflowId, runId).fetchHistory()));
  // The replayer waits for ever on a run that has not had its first task.
  if (history.events.some(({ eventType }) => eventType.endsWith('WORKFLOW_TASK_COMPLETED')))
    histories.push({ type, workflowId, history });
}
const results = {};
for (const job of ['finished', 'open', 'delivered', ...Object.keys(underWay.jobs)]) {
  results[job] = [];
  for await (const row of client.results(job)) results[job].push(row);
}
await Promise.all([worker.close(), server.close(), webhook.close()]);

const files = {
  'results.json': `${JSON.stringify(results, null, 2)}\n`,
  'histories.json.gz': JSON.stringify(histories),
  'under-way.json.gz': JSON.stringify(underWay),
  // It opens this throwaway engine's payloads, and nothing else.
  'access.json.gz': readFileSync(join(dataDir, 'engine/access.json')),
  ...delivery,
};
for (const [name, path] of Object.entries({ ledger: 'ledger.db', temporal: 'engine/temporal.db' })) {
  new Database(join(dataDir, path)).exec('pragma wal_checkpoint(truncate)');
  files[`${name}.db.gz`] = readFileSync(join(dataDir, path));
}
rmSync(dataDir, { recursive: true });

for (const [name, content] of Object.entries(files))
  for (const path of ofThisMachine) assert.ok(!content.includes(path), `${name} would hold the path ${path}.`);
mkdirSync(release, { recursive: true });
for (const [name, content] of Object.entries(files))
  writeFileSync(join(release, name), name.endsWith('.gz') ? gzipSync(content) : content);
process.exit();
