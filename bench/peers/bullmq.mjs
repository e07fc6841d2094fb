// BullMQ: a job for each row, named by its id. Each reply is saved in the job's data, so a rerun does not pay again.
import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { callModel, concurrency, labelRow, readRows, storeUrl, writeResults } from './work.mjs';

const BULK = 1000;

function label(job) {
  return labelRow(job.data.row, async (messages, attempt) => {
    const { row, replies } = job.data;
    if (attempt === replies.length) await job.updateData({ row, replies: [...replies, await callModel(messages)] });
    return job.data.replies[attempt];
  });
}

const connection = new Redis(storeUrl, { maxRetriesPerRequest: null });
const queue = new Queue('bench', { connection, defaultJobOptions: { attempts: 3 } });
const worker = new Worker('bench', label, { connection, concurrency });

const rows = readRows();
const results = new Map();
const done = new Promise((resolve, reject) => {
  worker.on('error', reject).on('completed', (_, result) => {
    if (results.set(result.id, result).size === rows.length) resolve();
  });
  worker.on('failed', (job, error) => job.finishedOn && reject(error));
});
const jobs = rows.map((row) => ({ name: 'label', data: { row, replies: [] }, opts: { jobId: `row-${row.id}` } }));
for (let at = 0; at < jobs.length; at += BULK) await queue.addBulk(jobs.slice(at, at + BULK));
await done;

writeResults(rows.map(({ id }) => results.get(id)));
await Promise.all([worker.close(), queue.close()]);
await connection.quit();
