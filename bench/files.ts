// How long do loading, exporting and reporting on a large job take, and in how much memory? Each step runs the built
// package in a process of its own. No model is called: the results are made up, and written straight into the ledger.
// Usage: npm run build && npx jiti bench/files.ts [rows]
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sql } from 'kysely';
import { NO_USAGE } from '../src/core/conversation.js';
import type { Judgement, Reply } from '../src/core/reply.js';
import { writeAtomically } from '../src/files/atomic.js';
import { xlsxBytes } from '../src/files/write/xlsx.js';
import { encode } from '../src/ledger/encoding.js';
import { openLedger } from '../src/ledger/ledger.js';
import { callClient, type Footprint } from './harness/client-call.js';

const MAX_SECONDS = 30;
const MAX_MEGABYTES = 400;
const rows = Number(process.argv[2] ?? 200_000);

const ANSWER = { shop: 'Corner Shop', date: '2024-02-01', total: 12.5 };
const TASK = {
  name: 'files',
  model: 'simulated',
  prompt: '{{text}}',
  schema: {
    type: 'object',
    properties: { shop: { type: 'string' }, date: { type: 'string' }, total: { type: 'number' } },
  },
};

/** Receipts of about 600 characters, which is the size of scanned ones. */
async function* receipts(): AsyncGenerator<[id: string, text: string, total: string]> {
  for (let row = 1; row <= rows; row++) {
    const lines = Array.from(
      { length: 16 },
      (_, at) => `${(row * 7919 * (at + 1)) % 1e9} ARTICLE ${at}, 1 PC   ${(row % 97) + at}.50`,
    );
    yield [`r-${row}`, `SHOP ${row % 1000}\n${lines.join('\n')}\nTHANK YOU`, `${row % 20}.50`];
  }
}

const INPUTS = {
  async *csv() {
    yield 'id,text,total\n';
    for await (const [id, text, total] of receipts()) yield `${id},"${text}",${total}\n`;
  },
  async *jsonl() {
    for await (const [id, text, total] of receipts()) yield `${JSON.stringify({ id, text, total })}\n`;
  },
  async *xlsx() {
    const columns = ['id', 'text', 'total'].map((name) => ({ name, longest: 1000 }));
    yield await xlsxBytes({ columns, rowCount: rows, isAscii: true, rows: receipts, close: async () => {} });
  },
};

async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

async function acceptAll(dataDir: string): Promise<void> {
  const parts = [{ type: 'text' as const, text: JSON.stringify(ANSWER) }];
  const reply = encode<Reply>({
    kind: 'model',
    model: 'simulated',
    parts,
    finish: 'done',
    usage: NO_USAGE,
    costUsd: 0.001,
  });
  const judgement = encode<Judgement>({ kind: 'pass', issues: [], answer: ANSWER });
  const ledger = await openLedger({ dataDir });
  await ledger.write(async (db) => {
    await db
      .updateTable('items')
      .set({ status: 'accepted', value: encode(ANSWER), passed_at: 1 })
      .execute();
    await sql`
      insert into calls (job, seq, key, purpose, task_name, asked_by, round, number, counted,
        input_tokens, output_tokens, cost_usd, duration_ms, recorded_at, reply, judgement)
      select job, seq, '1/1', 'attempt', ${TASK.name}, '', 1, 1, 1,
        200, 20, 0.001, 500 + seq % 2000, updated_at, ${reply}, ${judgement} from items`.execute(db);
  });
  await ledger.close();
}

const dir = await mkdtemp(join(tmpdir(), 'amends-bench-'));
const results: object[] = [];

async function record(
  step: string,
  { seconds, megabytes }: Footprint,
  plain?: { file: string; seconds: number },
): Promise<void> {
  // A workbook is held in memory, so it only has to finish.
  const met = step.includes('xlsx') || (seconds < MAX_SECONDS && megabytes < MAX_MEGABYTES);
  if (!met) process.exitCode = 1;
  const beside = plain && {
    'file MB': Math.round((await stat(plain.file)).size / 2 ** 20),
    'times plain I/O': Math.round(seconds / plain.seconds),
  };
  results.push({ step, seconds: Number(seconds.toFixed(1)), 'peak MB': Math.round(megabytes), ...beside, met });
}

try {
  await writeFile(join(dir, 'task.json'), JSON.stringify(TASK));
  const dataDir = join(dir, 'data');
  for (const [format, chunks] of Object.entries(INPUTS)) {
    const file = join(dir, `input.${format}`);
    await writeAtomically(file, chunks());
    await rm(dataDir, { recursive: true, force: true });
    const seconds = await secondsFor(() => readFile(file));
    await record(`load ${format}`, await callClient(dataDir, 'submit', [join(dir, 'task.json'), file]), {
      file,
      seconds,
    });
  }

  await acceptAll(dataDir);
  for (const withInput of [false, true])
    for (const format of Object.keys(INPUTS)) {
      const file = join(dir, `results.${format}`);
      const measured = await callClient(dataDir, 'export', [TASK.name, file, { withInput }]);
      const bytes = await readFile(file);
      const seconds = await secondsFor(() => writeAtomically(file, [bytes]));
      await record(`export ${format}${withInput ? ', with input' : ''}`, measured, { file, seconds });
    }
  await record('report, with gold', await callClient(dataDir, 'report', [TASK.name, { gold: 'total' }]));
} finally {
  console.log(`${rows.toLocaleString('en-US')} rows. Plain I/O reads the same file's bytes, or writes and syncs them.`);
  console.table(results);
  await rm(dir, { recursive: true, force: true });
}
