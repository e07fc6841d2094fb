import { expect, test } from 'vitest';
import { MAX_ROW_SIZE } from '../../src/files/read/record.js';
import { fileOf, rowsOf, usageError } from './support.js';

const read = (content, options) => rowsOf(fileOf('in.json', content), options);

const ROWS = [
  { id: 1, text: 'a "}] \\', tags: [{ n: 1.5 }] },
  { id: 2, text: '12345678901234567890\r\n', tags: null },
];
const lines = ROWS.map((row) => JSON.stringify(row));

test.each(
  Object.entries({
    'JSON Lines': lines.join('\n'),
    'JSON Lines from Windows': `\ufeff${lines.join('\r\n\r\n')}\r\n`,
    'lines that end in commas': `${lines.join(',\n')},\n`,
    'an array': JSON.stringify(ROWS),
    'an indented array': JSON.stringify(ROWS, null, 2),
    'an array in UTF-16': Buffer.from(JSON.stringify(ROWS), 'utf16le'),
    'indented objects': ROWS.map((row) => JSON.stringify(row, null, 2)).join('\n'),
    'a fenced array': `\`\`\`json\n${JSON.stringify(ROWS)}\n\`\`\``,
  }),
)('reads %s, whatever the file is called', async (_name, content) => {
  expect(await read(content)).toEqual(ROWS);
  expect(await rowsOf(fileOf('data', content))).toEqual(ROWS);
});

test('streams an array of many chunks', async () => {
  const rows = Array.from({ length: 9000 }, (_, id) => ({ ...ROWS[0], id }));
  expect(await read(JSON.stringify(rows, null, 1))).toEqual(rows);
});

test('keeps the digits of numbers that a double cannot hold', async () => {
  expect(await read('{"id":9007199254740993,"a":[-12345678901234567890,9007199254740991,1e999,1e20]}')).toEqual([
    { id: '9007199254740993', a: ['-12345678901234567890', 9007199254740991, '1e999', 1e20] },
  ]);
});

test('reports broken lines and reads on', async () => {
  const deep = `{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
  const huge = `{"a":"${'x'.repeat(MAX_ROW_SIZE + 2 ** 18)}"}`;
  expect(await read(['{"a":"cut', '7', deep, huge, '{"a":1}', '{'].join('\n'))).toEqual([
    expect.stringMatching(/^line 1: It is not valid JSON/),
    expect.stringMatching(/^line 2: A row must be an object/),
    expect.stringMatching(/^line 3: .*100 levels/),
    expect.stringMatching(/^line 4: .*32 MB/),
    { a: 1 },
    expect.stringMatching(/^line 6: It is not valid JSON/),
  ]);
});

test('reports an item of an array that is no object, and names the line of bad JSON', async () => {
  expect(await read('[\n"text",\n[1],\n{"a":1}]')).toEqual([
    expect.stringMatching(/^item 1: A row must be an object/),
    expect.stringMatching(/^item 2: A row must be an object/),
    { a: 1 },
  ]);
  await expect(read('[\n{"a":NaN},\n{"a":1}]')).rejects.toMatchObject(usageError(/line 2: It is not valid JSON/));
});

test('refuses an array that was cut short, even between items', async () => {
  await expect(read(`[${lines[0]},`)).rejects.toMatchObject(usageError(/after item 1, before its JSON is closed/));
});

test('says where the rows are in an object that wraps them', async () => {
  await expect(read(JSON.stringify({ data: ROWS }), { expectedColumns: ['text'] })).rejects.toMatchObject(
    usageError(/under the key "data"/),
  );
});
