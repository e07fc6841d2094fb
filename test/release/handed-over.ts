// A certified job whose file and proof a release has handed over. Later versions must still verify them.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTask } from '../../src/index.js';
import { simulated } from '../../src/testing.js';

const numberOf = (text) => Number(/\d+/.exec(text)[0]);

/** Gives the two files by their names. Every tenth total is wrong, and no rule sees it. */
export async function handOver(worker, folder) {
  const task = defineTask({
    name: 'delivered',
    model: simulated({ answer: ({ prompt }) => ({ total: numberOf(prompt) % 10 === 0 ? 99 : numberOf(prompt) }) }),
    prompt: '{{text}}',
    schema: { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] },
  });
  const { client } = worker;
  await worker.submit(
    task,
    Array.from({ length: 40 }, (_, at) => ({ id: `r${at + 1}`, text: `Total ${at + 1}` })),
  );
  await worker.runJob('delivered');
  await client.certify('delivered', { maxError: { total: 0.25 } });
  const next = async () => (await client.review.list('delivered', { workflowIds: false, limit: 1 }))[0];
  for (let item = await next(); item; item = await next())
    await client.review.decide('delivered', item.id, {
      action: 'approve',
      by: 'reviewer-1',
      value: { total: numberOf(item.id) },
    });
  assert.equal((await client.status('delivered')).certificate.state, 'certified');

  const [file, proof] = [join(folder, 'certified.csv'), join(folder, 'proof.json')];
  await client.exportFull('delivered', file, { certified: true, proof });
  return { 'certified.csv.gz': readFileSync(file), 'proof.json.gz': readFileSync(proof) };
}
