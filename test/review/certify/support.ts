import { randomUUID } from 'node:crypto';
import { Client } from '../../../src/client/client.js';
import { approvalCheck } from '../../../src/jobs/review/approval.js';
import { addItems } from '../../../src/ledger/items/intake.js';
import { findItems } from '../../../src/ledger/items/items.js';
import { transitionAll } from '../../../src/ledger/items/transitions.js';
import { compileTask } from '../../../src/task/define.js';
import { specOf } from '../../../src/task/settings.js';
import { JOB, withJob } from '../../ledger/support.js';
import { scratch } from '../../support/scratch.js';

const NAME = 'receipts';

/** A finished job on a ledger alone, with a client that has its task. `answers` are its results, by id. */
export async function finishedJob(definition, answers, { place = { dataDir: scratch() }, text = (id) => id } = {}) {
  const task = { name: NAME, model: 'simulated', prompt: '{{text}}', ...definition };
  const spec = { ...specOf(task), schema: compileTask(task).schema.json };
  const { ledger, run, read, job } = await withJob(place, [], spec);
  const temporal = () => Promise.reject(new Error('There is no Temporal.'));
  const backend = { ledger, temporal, finishBeforeClosing() {} };
  const client = new Client(backend, approvalCheck(ledger, { current: async () => task }));

  let rows = 0;
  const add = (more, change = {}) =>
    run(async (db) => {
      const ids = Object.keys(more);
      await addItems(
        db,
        JOB,
        ids.map((id) => ({ id, row: { text: text(id) }, hash: 'hash' })),
      );
      const items = await findItems(
        db,
        JOB,
        ids.map(() => ++rows),
      );
      const accepted = (item) => ({
        status: 'accepted',
        value: more[item.id],
        passedAt: 1,
        taskVersion: 'v1',
        ...change,
      });
      await transitionAll(
        db,
        [...items.values()].map((from) => ({ from, operation: 'settle', change: accepted(from) })),
      );
    });
  await add(answers);

  const view = { workflowIds: false };
  const desk = {
    ...{ client, task, add, ledger, run, read, job },
    certify: (maxError, more) => client.certify(NAME, { maxError, ...more }),
    status: () => client.status(NAME),
    certificate: async () => (await desk.status()).certificate,
    item: (id) => client.review.item(NAME, id, view),
    next: (by = 'ana') => client.review.next(NAME, { by, ...view }),
    waiting: () => client.review.list(NAME, view),
    approve: (id, value, by = 'ana', more = {}) => desk.decide(id, { action: 'approve', by, value, ...more }),
    decide: (id, decision) => client.review.decide(NAME, id, { decisionId: randomUUID(), by: 'ana', ...decision }),
    undo: (id) => client.review.undo(NAME, id, { by: 'ana' }),
    async results(options) {
      const results = {};
      for await (const result of client.results(NAME, options)) results[result.id] = result;
      return results;
    },
    /** Answers all that is asked with what `answer` gives for the item, and returns the items as they were seen. */
    async work(answer, by = 'ana') {
      const seen = [];
      for (let item = await desk.next(by); item; item = await desk.next(by)) {
        seen.push(item);
        const { refusal } = await desk.approve(item.id, answer(item), by);
        if (refusal) throw new Error(refusal.message);
      }
      return seen;
    },
  };
  return desk;
}

export const byId = (count, make, from = 0) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`r${from + at}`, make(from + at)]));

export const numberOf = ({ id }) => Number(id.slice(1));
