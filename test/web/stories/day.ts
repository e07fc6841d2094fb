import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import readXlsx from 'read-excel-file/node';
import { expect, it, onTestFinished } from 'vitest';
import yauzl from 'yauzl';
import { connect, verify } from '../../../src/client/index.js';
import { modelServer, project } from '../../support/cli.js';
import { callsByRow, jsonTask, numberOf, rows } from '../../support/totals.js';
import { reviewPerfectly } from '../../system/certify/support.js';
import { button, field, press, retype, see } from '../reviewer.js';
import { open } from './shared.js';

const sheet = (lines) => ({ name: 'March totals.csv', mimeType: 'text/csv', buffer: Buffer.from(lines.join('\n')) });
const LINES = ['id,text', ...rows(12).map(({ id, text }) => `${id},${text}`)];
const answer = (call) => ({ total: numberOf(call) === 7 ? 70 : numberOf(call) });
const JOB = 'March-totals';

it('takes a lead from a file to its certified rows, through a kill of the server', { tags: 'long' }, async () => {
  let held = Promise.resolve();
  const model = await modelServer({ answer, respond: () => held });
  const settings = { prices: { input: 1, output: 100 }, maxOutputTokens: 100, concurrency: 1 };
  const user = project({ 'task.json': jsonTask(model, settings) });
  const serve = () => user.start(['serve', 'task.json', '--single-machine']);
  const server = serve();
  const [link] = await server.said(/http:\S+token=\S+/);
  const page = await open(link, {}, 'Lead');
  const dialog = page.getByRole('dialog');

  await button(page, 'Add a file').click();
  const picker = page.locator('input[type=file]');
  await picker.setInputFiles({ ...sheet(['Dear all', 'The total is 5.']), name: 'letter.txt' });
  await see(page.getByRole('alert'), 'If letter.txt is a document and no table, use “Take each file as one document”');
  await picker.setInputFiles(sheet([...LINES, 'r13']));
  await see(page.getByRole('alert'), /^March totals\.csv, line 14: It has 1 cell.*use “Leave out broken rows”/);
  await page.getByLabel('Leave out broken rows').check();
  await button(page, 'See the estimate').click();
  await see(page, '1 broken row is left out');
  expect(await page.locator('.figures').textContent()).toMatch(/^Rows12Cost\$0\.\d+ to \$0\.12/);
  expect(await field(page, 'Budget, in dollars').inputValue()).toBe('0.14');
  expect(model.calls).toEqual([]);

  await retype(page, 'Budget, in dollars', '0.001');
  await page.getByLabel('A sample first').check();
  await retype(page, 'Rows in the sample', '3');
  await press(page, 'Enter');
  await see(page, 'The budget of $0.0010 is reached');
  await button(page, 'Raise the budget').click();
  await press(page, 'Enter');
  await see(dialog.getByRole('alert'), 'Give more than $0.0010');
  await retype(page, 'Budget, in dollars', '1');
  await press(page, 'Enter');
  await see(page, 'The sample is done');
  expect(model.calls).toHaveLength(3);

  let release;
  held = new Promise((resolve) => (release = resolve));
  await button(page, 'Run the rest').click();
  await see(dialog, 'Going by the 3 rows done so far');
  await press(page, 'Enter');
  await button(page, 'Pause').click();
  await see(page, 'It was paused on request');
  release();
  await press(page, 'Enter');
  held = new Promise((resolve) => (release = resolve));
  await dialog.getByRole('button', { name: 'Go on' }).click();
  await button(page, 'Pause').waitFor();

  server.kill();
  await server.exited;
  release();
  serve();
  await button(page, 'Certify').click();
  expect(Object.keys(callsByRow(model))).toHaveLength(12);
  // The call that was in flight at the kill may be made again.
  expect(model.calls.length).toBeLessThanOrEqual(13);
  await dialog.getByRole('combobox').selectOption('total');
  await see(dialog, '12 values');
  await button(page, 'Start certifying').click();
  await see(page, 'Not certified yet for at most 5% wrong in total');
  const client = await connect({ dataDir: user.dataDir });
  onTestFinished(() => client.close());
  await reviewPerfectly(client, JOB);
  await see(page, 'Certified: in 12 rows');

  await page.getByText('Errors found by reviewers').click();
  await page.getByText('1 of 12 seen').click();
  await see(page, 'r7 70 should be 7');

  async function download(choose = async () => {}) {
    await button(page, 'Download').click();
    await choose();
    const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Enter')]);
    await file.saveAs(join(user.dir, file.suggestedFilename()));
    return join(user.dir, file.suggestedFilename());
  }
  const [{ data }] = await readXlsx(await download());
  const totals = data.slice(1).map((cells) => cells.slice(0, 2));
  expect(totals).toEqual(rows(12).map(({ id }, at) => [id, at + 1]));
  const zip = await yauzl.openPromise(await download(() => page.getByLabel('with the proof').check()));
  for await (const entry of zip.eachEntry())
    user.write(entry.fileName, await buffer(await zip.openReadStreamPromise(entry)));
  const stem = join(user.dir, `${JOB}-certified`);
  expect(await verify(`${stem}.xlsx`, `${stem}-proof.json`)).toMatchObject({ holds: true });
});
