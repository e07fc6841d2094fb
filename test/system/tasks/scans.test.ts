import { expect, onTestFinished, test } from 'vitest';
import { grounded } from '../../../src/documents/grounded.js';
import { start } from '../../../worker/start.js';
import { folderOf } from '../../files/support.js';
import { modelServer, project } from '../../support/cli.js';
import { drawnPdf, textAt } from '../../support/pdf.js';
import { attachment, emailOf, pictureOf, scanOf, tiffOf } from '../../support/scans.js';

const INVOICE =
  textAt(60, 100, 'Invoice from Northfield Mills', 24) + textAt(60, 400, 'Total due', 24) + textAt(300, 400, '480', 24);
/** Only its letterhead is legible. */
const FADED = `${textAt(60, 100, 'Northfield Mills', 30)}0.88 g ${[200, 230, 260, 290].map((y) => textAt(60, y, 'Flour and delivery, in all: Total due 480', 14)).join('')}`;
const schema = { type: 'object', properties: { total: { type: ['number', 'null'] } }, required: ['total'] };
const OLD_WORD = Buffer.from('d0cf11e0a1b11ae1', 'hex');

async function setUp() {
  const worker = await start({ dataDir: project().dataDir, serve: 'nothing', onEvent() {} });
  onTestFinished(() => worker.close());
  /** Runs a job. Its model answers `total`, or else what the prompt says. Each result has what the model got. */
  return async (name, options, files, total) => {
    const answer = ({ prompt }) => ({ total: total ?? (Number(/Total due\W+(\d+)/.exec(prompt)?.[1]) || null) });
    const server = await modelServer({ answer });
    const task = {
      name,
      model: 'openai-compatible/simulated',
      baseUrl: server.url,
      prompt: '{{name}}: {{text}}',
      schema,
      ...options,
    };
    const folder = folderOf(files);
    await worker.runJob((await worker.submit(task, folder)).job);
    expect(await worker.submit(task, folder)).toMatchObject({ added: 0, changed: 0 });
    const results = {};
    for await (const result of worker.client.results(name, { withInput: true })) {
      const calls = server.calls.filter(({ prompt }) => prompt.includes(`${result.id}:`));
      results[result.id] = {
        ...result,
        calls: calls.length,
        prompt: calls[0].prompt,
        gotFile: JSON.stringify(calls[0].body).includes('base64,'),
      };
    }
    return results;
  };
}

/** Where 480 is printed. */
const boxOn = (page) => [
  {
    page,
    x: expect.closeTo(0.5, 1.7),
    y: expect.closeTo(0.473, 1.7),
    width: expect.closeTo(0.067, 1.7),
    height: expect.closeTo(0.033, 1.7),
  },
];

test('a model that gets no files gets what OCR reads, and the evidence has its boxes', async () => {
  const [run, picture] = [await setUp(), await pictureOf(INVOICE)];
  const { 'faded.png': faded, ...results } = await run(
    'as-text',
    { attach: 'text' },
    {
      'typed.pdf': drawnPdf(textAt(60, 100, 'A letter'), INVOICE),
      'stamped.pdf': drawnPdf(textAt(60, 100, 'A letter'), scanOf(picture) + textAt(480, 780, 'EXH-000123')),
      'photo.png': picture.png,
      'fax.tif': tiffOf(await pictureOf(textAt(60, 100, 'Cover sheet', 24)), picture),
      'mail.eml': emailOf([attachment('invoice.png', picture.png)]),
      'faded.png': (await pictureOf(FADED)).png,
    },
  );
  for (const result of Object.values(results))
    expect(result).toMatchObject({ status: 'accepted', value: { total: 480 }, flags: [], gotFile: false });
  for (const [id, page] of Object.entries({ 'typed.pdf': 2, 'stamped.pdf': 2, 'photo.png': 1, 'fax.tif': 2 }))
    expect(results[id].evidence, id).toMatchObject([{ boxes: boxOn(page) }]);
  expect(faded).toMatchObject({ status: 'in_review', issues: [{ message: expect.stringContaining('only a part') }] });
  expect(results['stamped.pdf'].input.text).toMatch(
    /^A letter\fInvoice from Northfield Mills\s+Total due\W+480\s+EXH-000123\f$/,
  );
});

test('a model that takes files gets them, and OCR runs only for grounded, which never sends its reading back', async () => {
  const [run, { png }] = [await setUp(), await pictureOf(INVOICE)];
  const files = { 'photo.png': png, 'mail.eml': emailOf([attachment('invoice.png', png)]) };
  for (const result of Object.values(await run('plain', {}, files, 480))) {
    expect(result).toMatchObject({ status: 'accepted', flags: [], gotFile: true });
    expect(result.input.text).not.toContain('Total');
  }

  const strict = { validators: [grounded()] };
  for (const result of Object.values(await run('found', strict, files, 480))) {
    expect(result).toMatchObject({ status: 'accepted', flags: [], gotFile: true });
    expect(result.prompt).not.toContain('Total');
  }
  const photo = { 'photo.png': png };
  expect((await run('differs', strict, photo, 430))['photo.png']).toMatchObject({ status: 'in_review', calls: 1 });
  const lenient = { ocr: false, validators: [grounded({ withoutText: 'pass' })] };
  expect((await run('lenient', lenient, photo, 430))['photo.png']).toMatchObject({
    status: 'accepted',
    flags: [{ rule: 'not_checked', path: ['total'] }],
  });
});

test('what cannot be read is flagged, and goes to review if the answer lacks a value', async () => {
  const run = await setUp();
  const mail = (body) => emailOf([['Content-Type: text/plain', body], attachment('invoice.doc', OLD_WORD)]);
  const results = await run(
    'unread',
    { attach: 'text', ocr: false },
    {
      'lacks.eml': mail('See attached.'),
      'has.eml': mail('Total due 480'),
      'stamped.pdf': drawnPdf(scanOf(await pictureOf(INVOICE)) + textAt(480, 780, 'EXH-000123')),
    },
  );
  const unread = [{ rule: 'unread_content', message: expect.stringMatching(/invoice\.doc.*Office file/) }];
  expect(results).toMatchObject({
    'lacks.eml': { status: 'in_review', issues: unread },
    'has.eml': { status: 'accepted', flags: unread },
    'stamped.pdf': { status: 'in_review', issues: [{ rule: 'scanned_pages' }] },
  });
  await expect(run('klingon', { ocr: { languages: ['eng', 'tlh'] } }, { 'a.txt': 'x' })).rejects.toThrow(
    'npm install @tesseract.js-data/tlh',
  );
});

test.each([
  ['breaks a rule', () => ({ total: 'many' })],
  ['gives no answer', () => 'I cannot tell.'],
])('what was not read stays flagged through review when the model %s', async (_what, answer) => {
  const worker = await start({ dataDir: project().dataDir, serve: 'nothing', onEvent() {} });
  onTestFinished(() => worker.close());
  const { client } = worker;
  const { url: baseUrl } = await modelServer({ answer });
  const task = {
    name: 'mail',
    model: 'openai-compatible/simulated',
    baseUrl,
    prompt: '{{text}}',
    schema,
    maxAttempts: 1,
  };
  const mail = emailOf([['Content-Type: text/plain', 'Total due 480'], attachment('invoice.doc', OLD_WORD)]);
  await worker.runJob((await worker.submit(task, folderOf({ 'a.eml': mail }))).job);
  const expectFlagged = async (status, counted) => {
    const results = [];
    for await (const result of client.results('mail')) results.push(result);
    expect(results).toMatchObject([{ status, flags: [{ rule: 'unread_content' }] }]);
    expect((await client.status('mail')).flagged).toBe(counted);
  };

  await expectFlagged('in_review', 0);
  await client.review.decide('mail', 'a.eml', { action: 'reject', by: 'reviewer' });
  await expectFlagged('rejected', 0);
  await client.review.undo('mail', 'a.eml', { by: 'reviewer' });
  await expectFlagged('in_review', 0);
  await client.review.decide('mail', 'a.eml', { action: 'approve', by: 'reviewer', value: { total: 480 } });
  await expectFlagged('approved', 1);
});
