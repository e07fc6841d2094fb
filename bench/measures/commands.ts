import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import Papa from 'papaparse';
import { Server } from '../../src/engine/server.js';
import type { Figure, Measure } from '../harness/measure.js';
import { launch, ROOT } from '../harness/programs.js';
import { digits } from '../harness/report.js';
import { type Scope, tempFolder } from '../harness/scope.js';

const EXAMPLE = join(ROOT, 'examples/receipts');
const SMALL = 40;

/** In the order in which they run on one job. `WAITING` stands for the id of an item that waits for review. */
const COMMANDS = [
  '--help',
  'init rows.jsonl --task starter.ts',
  'doctor',
  'status',
  'status receipts',
  'show receipts r7',
  'review list receipts --no-workflow-ids',
  'review decisions receipts',
  'review invite colleague',
  'report receipts',
  'export receipts --out out.jsonl',
  'export receipts --out out.csv',
  'export receipts --out out.xlsx',
  'export receipts --out out.jsonl --status in_review',
  'run task.ts rows.jsonl --dry-run',
  'run task.ts rows.jsonl',
  'run task.ts more.jsonl',
  'run task.ts rows.jsonl --job pilot --sample 20',
  'compare receipts pilot',
  'recheck receipts task.ts',
  'retry receipts --id r0',
  'pause receipts',
  'resume receipts --detach',
  'cancel receipts',
  'review reject receipts WAITING',
  'review undo receipts WAITING',
  'review list receipts --limit 5',
  'certify receipts --dry-run',
  'certify receipts --max-error 0.1',
  'purge receipts --yes',
];

/** What does each command cost, and does that grow with the job? */
export const commands: Measure = {
  once: true,
  note: () =>
    "The job is the receipts example, with its rows over and over. CPU time includes Temporal's, where a command starts it.",
  async run(scope, quick) {
    const rows = quick ? 400 : 30_000;
    const [small, large] = [await timeAll(scope, SMALL), await timeAll(scope, rows)];
    const status = small.get('status') as number;
    return COMMANDS.flatMap((command): Figure[] => {
      const [few, many] = [small.get(command) as number, large.get(command) as number];
      return [
        { label: `CPU of \`${command}\` on ${SMALL} rows, against \`status\``, value: few / status, unit: '×' },
        { label: `The same on ${digits(rows)} rows`, value: many / status, unit: '×' },
      ];
    }).concat({ label: `CPU of \`status\` on ${SMALL} rows`, value: status, unit: 's' });
  },
};

async function timeAll(scope: Scope, rows: number): Promise<Map<string, number>> {
  const folder = await tempFolder(scope);
  scope.defer(() => new Server(join(folder, '.amends')).halt());
  await cp(EXAMPLE, folder, { recursive: true });
  await writeFile(join(folder, 'rows.jsonl'), await receipts(rows));
  await writeFile(join(folder, 'more.jsonl'), await receipts(rows + 1));
  await cpuSecondsOf(scope, folder, 'run task.ts rows.jsonl --concurrency 1000');
  const results = await readFile(join(folder, '.amends/results/receipts.jsonl'), 'utf8');
  const [, waiting = ''] = /"id":"(\w+)","status":"in_review"/.exec(results) ?? [];

  const seconds = new Map<string, number>();
  for (const command of COMMANDS)
    seconds.set(command, await cpuSecondsOf(scope, folder, command.replace('WAITING', waiting)));
  return seconds;
}

/** No two have the same text. A number in it could be taken for an amount, so the difference is in letters. */
async function receipts(rows: number): Promise<string> {
  const csv = await readFile(join(EXAMPLE, 'receipts.csv'), 'utf8');
  const { data } = Papa.parse<{ text: string }>(csv.trim(), { header: true });
  return Array.from({ length: rows }, (_, at) => {
    const till = at.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'.charAt(Number(digit)));
    return `${JSON.stringify({ id: `r${at}`, text: `${data[at % data.length]?.text}\nTill ${till}` })}\n`;
  }).join('');
}

/** The last line of the shell's `times` has the user and the system time of its children, and of theirs. */
async function cpuSecondsOf(scope: Scope, cwd: string, command: string): Promise<number> {
  const amends = [process.execPath, join(ROOT, 'dist/cli/main.js'), ...command.split(' ')];
  await launch(scope, 'sh', ['-c', '"$@" && times > times.txt', 'sh', ...amends], { cwd }).ended;
  const times = [...(await readFile(join(cwd, 'times.txt'), 'utf8')).matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  return times.reduce((sum, [, minutes, seconds]) => sum + 60 * Number(minutes) + Number(seconds), 0);
}
