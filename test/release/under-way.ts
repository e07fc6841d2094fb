// Three jobs that a release is stopped in the middle of, and that later versions must finish.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadTask } from '../../src/task/load.js';
import { startModelServer } from '../../src/testing.js';

const rows = (word, count) =>
  Array.from({ length: count }, (_, at) => ({ id: `r${at + 1}`, text: `${word} ${at + 1}` }));
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const common = {
  model: 'openai-compatible/simulated',
  prompt: '{{text}}',
  schema: objectOf({ total: { type: 'number' } }),
  prices: { input: 1, output: 2 },
};
const clauses = rows('Clause', 4).map(({ text }) => `${text} is due. ${'The buyer pays on delivery. '.repeat(10)}`);

const JOBS = {
  batched: {
    task: { ...common, name: 'batched', validators: ['grounded'], delivery: 'batch', batchPoll: '200ms', budget: 1 },
    rows: rows('Invoice', 10),
  },
  split: {
    task: {
      ...common,
      name: 'split',
      schema: objectOf({ totals: { type: 'array', items: { type: 'number' } } }),
      split: { tokens: 100, overlap: 0 },
    },
    rows: [{ id: 'contract', text: clauses.join('\n\n') }],
  },
  certified: { task: { ...common, name: 'certified', confidence: { samples: 2 } }, rows: rows('Receipt', 30) },
};

/** Invoice 10 is mended at its second attempt. Every tenth receipt is wrong, and no rule sees it. */
export function answer({ prompt, attempt }) {
  const [, word, digits] = /(Invoice|Clause|Receipt) (\d+)/.exec(prompt);
  const number = Number(digits);
  if (word === 'Clause') return { totals: [number] };
  return { total: number % 10 === 0 && attempt === 1 ? 99 : number };
}

/** The questions that the server has answered, and so billed. */
export const boughtFrom = (server) =>
  server.calls.filter(({ status }) => status === 200).map(({ prompt, attempt }) => `${prompt}/${attempt}`);

/** Brings the jobs to where they stop, and gives what it takes to go on. The last two parts wait for `outage`. */
export async function leaveUnderWay(worker, outage, folder) {
  let polls = 0;
  const server = await startModelServer({
    answer,
    respond: ({ prompt }) => (/Clause [34]/.test(prompt) ? outage : undefined),
    batches: {
      run: () => new Promise(() => {}),
      intercept(action) {
        if (action === 'poll') polls++;
      },
    },
  });
  // A batch remembers an address that its task gives. This one must be looked for at the server of a later test.
  process.env.OPENAI_COMPATIBLE_BASE_URL = server.url;
  async function submit(job) {
    const file = join(folder, `${job}.json`);
    writeFileSync(file, JSON.stringify(JOBS[job].task));
    // Given the file, the job would remember its path.
    await worker.submit((await loadTask(file)).task, JOBS[job].rows);
  }
  const { client } = worker;

  await submit('certified');
  await worker.runJob('certified');
  await client.certify('certified', { maxError: 0.3 });
  for (const { id } of await client.review.list('certified', { workflowIds: false, limit: 2 })) {
    const value = { total: Number(id.slice(1)) };
    await client.review.decide('certified', id, { action: 'approve', by: 'reviewer-1', value });
  }
  assert.equal((await client.status('certified')).certificate.state, 'open');

  await submit('split');
  await submit('batched');
  void worker.runJob('split');
  void worker.runJob('batched');
  const partsAsked = () => server.calls.filter(({ prompt }) => prompt.includes('Clause')).length;
  while (polls < 2 || partsAsked() < 4) await sleep(50);

  const sent = await (await fetch(`${server.url}/batches/${server.batches[0].id}`)).json();
  const { id, endpoint, completion_window, metadata } = sent;
  const batch = { id, create: { endpoint, completion_window, metadata }, file: server.files[0].text };
  return { jobs: JOBS, batch, bought: boughtFrom(server) };
}

/** Gives a new server the batch that the release sent, under the same id. */
export async function restoreBatch(server, { id, create, file }) {
  const post = async (path, body) => (await fetch(`${server.url}/${path}`, { method: 'POST', body })).json();
  const form = new FormData();
  form.set('purpose', 'batch');
  form.set('file', new Blob([file]), 'batch.jsonl');
  const uploaded = await post('files', form);
  assert.equal((await post('batches', JSON.stringify({ ...create, input_file_id: uploaded.id }))).id, id);
}
