import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelServer, project } from '../../support/cli.js';
import { ownEngine } from '../../support/engine.js';
import { needShared, readJsonLines } from '../../support/shared-data.js';

test('the example runs with no key, and running it again is harmless', async () => {
  ownEngine();
  const { dir, amends, json, enginePid } = project();
  cpSync('examples/receipts', dir, { recursive: true });

  const first = await amends('run', 'task.ts', 'receipts.csv', '--open-engine');
  expect(first.code).toBe(0);
  expect(first.stdout).toMatch(/accepted +36 +25 at the first attempt, 11 corrected by feedback\n +in review +4/);
  expect(first.stdout).toContain('simulated');
  expect(first.stdout).toContain('amends review');
  expect(first.stderr).toMatch(/Temporal's UI.*http:\/\/127\.0\.0\.1:\d+/);
  expect(enginePid()).toBeUndefined();

  const results = readJsonLines(join(dir, '.amends/results/receipts.jsonl'));
  const engineLog = join(dir, '.amends/engine/server.log');
  rmSync(engineLog);
  const second = await json('run', 'task.ts', 'receipts.csv');
  expect(second).toMatchObject({ simulated: true, added: 0, counts: { accepted: 36, in_review: 4 } });
  expect(readJsonLines(second.out)).toEqual(results);
  expect(existsSync(engineLog), 'it started Temporal with nothing to ask').toBe(false);
});

test('327 real receipts each end in the right state, after the right number of calls', {
  tags: 'long',
}, async (context) => {
  const path = needShared(context, 'receipts.jsonl');
  const receipts = readJsonLines(path);
  const placeOf = (call) => receipts.findIndex(({ id }) => call.prompt.startsWith(`${id}\n`));
  const invented = (call) => ({ value: { company: 'X', total: `9999.${call.attempt}` } });
  const fates = [
    { every: 41, plan: (call) => Array(3).fill(invented(call)), status: 'in_review', attempts: 3 },
    { every: 53, plan: () => [{ value: { company: 'NOT A RECEIPT', total: '' } }], status: 'failed', attempts: 1 },
    { every: 59, plan: () => [{ value: { company: 'UNSURE', total: '' } }], status: 'in_review', attempts: 1 },
    { every: 11, plan: () => ['cut_off', 'missing_field'], status: 'accepted', attempts: 3 },
    { every: 7, plan: () => ['no_json'], status: 'accepted', attempts: 2 },
    { every: 5, plan: (call) => [invented(call)], status: 'accepted', attempts: 2 },
    { every: 1, plan: () => [], status: 'accepted', attempts: 1 },
  ];
  const fateOf = (place) => fates.find(({ every }) => (place + 1) % every === 0);
  const goldOf = ({ gold }) => ({ company: gold.company, total: gold.total });
  const server = await modelServer({
    plan: (call) => fateOf(placeOf(call)).plan(call),
    answer: (call) => goldOf(receipts[placeOf(call)]),
  });
  const { dir, amends } = project({
    'task.ts': `
      import { defineTask, NeedsReview, RetryableFailure, TerminalFailure } from 'amends';
      import { z } from 'zod';
      export default defineTask({
        name: 'receipts',
        model: 'simulated',
        prompt: (row) => row.id + '\\n' + row.text,
        repair: 'whole',
        schema: z.object({ company: z.string(), total: z.string() }),
        validators: {
          async isReceipt({ company }) {
            if (company === 'NOT A RECEIPT') throw new TerminalFailure('This is no receipt.');
            if (company === 'UNSURE') throw new NeedsReview('The model is unsure.');
          },
          totalIsPrinted({ total }, { input }) {
            if (!input.text.replace(/\\s/g, '').includes(total.replace(/\\s/g, '')))
              throw new RetryableFailure('Total is not on the receipt.', { feedback: 'Copy the total as printed.', path: ['total'] });
          },
        },
      });`,
  });

  const { code, json } = await amends('run', 'task.ts', path, ...server.flags, '--out', 'out.jsonl', '--json');

  expect([code, json.total]).toEqual([1, 327]);
  expect(readJsonLines(join(dir, 'out.jsonl'))).toMatchObject(
    receipts.map((receipt, place) => {
      const { status, attempts } = fateOf(place);
      return { id: receipt.id, status, attempts, value: status === 'accepted' ? goldOf(receipt) : null, costUsd: null };
    }),
  );
  const calls = receipts.map((_, place) => server.calls.filter((call) => placeOf(call) === place));
  expect(calls.map(({ length }) => length)).toEqual(receipts.map((_, place) => fateOf(place).attempts));

  const [, corrected] = calls[4];
  expect(corrected.messages.at(-2)).toEqual({ role: 'assistant', content: '{"company":"X","total":"9999.1"}' });
  expect(corrected.feedback).toContain(
    'total (you gave "9999.1"): Total is not on the receipt. Copy the total as printed.',
  );
});
