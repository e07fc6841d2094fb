import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { MAX_ROW_SIZE } from '../../src/files/read/record.js';
import { needShared } from '../support/shared-data.js';
import { fileOf, recordsOf, rowsOf, usageError } from './support.js';

const read = (content, options) => rowsOf(fileOf('in.csv', content), options);

const CLEAN = 'code,text\n007,"Café, “two”\nlines"\n12345678901234567890,5 €\n';
const ROWS = [
  { code: '007', text: 'Café, “two”\nlines' },
  { code: '12345678901234567890', text: '5 €' },
];
const delimitedBy = (delimiter) => CLEAN.replace(/(?<=code|\d),/g, delimiter);

describe.each([[[]], [['TEXT']]])('with the expected columns %j', (expectedColumns) => {
  test.each(
    Object.entries({
      'a clean file': CLEAN,
      semicolons: delimitedBy(';'),
      tabs: delimitedBy('\t'),
      bars: delimitedBy('|'),
      'a space after each comma': delimitedBy(', '),
      'a sep= line': `sep=:\n${delimitedBy(':')}`,
      CRLF: CLEAN.replaceAll('\n', '\r\n'),
      CR: CLEAN.replaceAll('\n', '\r'),
      'no last line end': CLEAN.trimEnd(),
      'a byte-order mark': `\ufeff${CLEAN}`,
      'marked UTF-16': iconv.encode(CLEAN, 'utf-16le', { addBOM: true }),
      'unmarked UTF-16LE': iconv.encode(CLEAN, 'utf-16le'),
      'unmarked UTF-16BE': iconv.encode(CLEAN, 'utf-16be'),
      'Windows-1252': iconv.encode(CLEAN, 'windows-1252'),
      'blank rows': `\n${CLEAN.replace('"\n', '"\n\n  \n,\n')},\n\n`,
      'a title and a gap': `Sales\n\n${CLEAN}`,
      'a padded title': `Sales,\n${CLEAN}`,
      'a title with a comma above semicolons': `Sales, March\n\n${delimitedBy(';')}`,
      'spaces around the names': CLEAN.replace('code,text', ' code ,text '),
      'empty columns at the end': CLEAN.replace(/(text|"|€)\n/g, '$1,,\n'),
      'a spare comma after each row': CLEAN.replace(/("|€)\n/g, '$1,\n'),
      'an empty first column': CLEAN.replace(/^(?=code|\d)/gm, ','),
      'a code fence': `\`\`\`csv\n${CLEAN}\`\`\`\n`,
    }),
  )('reads %s', async (_name, content) => {
    expect(await read(content, { expectedColumns })).toEqual(ROWS);
  });

  test('leaves the commas, semicolons and quotes of a single column in its text', async () => {
    const lines = ['Hello, world', 'Well, no; yes', '"Fine" she said, twice', 'Oh, dear'];
    const rows = await read(`text\n${lines.join('\n')}\n"a ""b"", c"`, { expectedColumns });
    expect(rows).toEqual([...lines, 'a "b", c'].map((text) => ({ text })));
  });

  test('names a column that has no name by its place', async () => {
    expect(await read(',text\n0,a\n1,b\n', { expectedColumns })).toEqual([
      { column_1: '0', text: 'a' },
      { column_1: '1', text: 'b' },
    ]);
  });
});

test('gives back any cells that were quoted by the book, wherever the chunks fall', async () => {
  const cell = fc.string({ unit: fc.constantFrom('a', 'é', '😀', ',', ';', '"', '\n', ' ', '\t') });
  const quoted = (text) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(cell, cell)), fc.nat(80), async (pairs, shift) => {
      const rows = [['x'.repeat(65_520 - shift), ''], ...pairs].map(([a, b], id) => ({ id: String(id), a, b }));
      const text = ['id,a,b', ...rows.map((row) => Object.values(row).map(quoted).join())].join('\n');
      expect(await read(text.replaceAll('\n', '\r\n'))).toEqual(rows);
    }),
    { numRuns: 60 },
  );
});

test('reads banking77 as csv-parse does', async (context) => {
  const path = needShared(context, 'banking77-test.csv');
  expect(await rowsOf(path)).toEqual(parse(readFileSync(path, 'utf8').replaceAll('\r\n', '\n'), { columns: true }));
});

test('reports each broken row at its line, and reads on', async () => {
  const text = 'id,text\n1,"a\nb"\n2,x,y\n3\n4,"open\n5,"fine"\nid,text\n6,5" disk\n7,"never closed\n8,last\n';
  expect(await read(text)).toEqual([
    { id: '1', text: 'a\nb' },
    expect.stringMatching(/^line 4: It has 3 cells but the header has 2/),
    expect.stringMatching(/^line 5: It has 1 cell but/),
    expect.stringMatching(/^line 6: .*quote/),
    { id: '5', text: 'fine' },
    expect.stringMatching(/^line 8: It repeats the header/),
    { id: '6', text: '5" disk' },
    expect.stringMatching(/^line 10: .*quote/),
    { id: '8', text: 'last' },
  ]);
});

test('tells a row of totals from an item that is called Total', async () => {
  expect(await read('name,text,sum\nTotal,fuel,5\nTotal,,5\n')).toEqual([
    { name: 'Total', text: 'fuel', sum: '5' },
    expect.stringMatching(/^line 3: .*totals/),
  ]);
});

test('reports a row of units below the header, and a row of too many cells', async () => {
  expect(await read(`text,price\n,$\na,1\n${'1,'.repeat(20_001)}\n${'"a",'.repeat(20_000)}\n`)).toEqual([
    expect.stringMatching(/^line 2: .*units/),
    { text: 'a', price: '1' },
    expect.stringMatching(/^line 4: .*16,384 cells/),
    expect.stringMatching(/^line 5: .*16,384 cells/),
  ]);
});

test('takes the quotes of unquoted TSV as text', async () => {
  expect(await read('id\ttext\n1\t"Hi" there\n2\t"open\n3\tx\n')).toMatchObject([
    { text: '"Hi" there' },
    { text: '"open' },
    { text: 'x' },
  ]);
});

describe('the header', () => {
  test('is found below export details by the expected columns', async () => {
    const records = await recordsOf(fileOf('in.csv', `By,me\nOn,Monday\n\n${CLEAN}`), { expectedColumns: ['text'] });
    expect(records).toEqual([
      { where: 'line 5', row: ROWS[0] },
      { where: 'line 7', row: ROWS[1] },
    ]);
  });

  test('is not a data row that holds an expected name', async () => {
    expect(await read('kind,body\nimage,a\ntext,b\n', { expectedColumns: ['text'] })).toHaveLength(2);
  });

  test('of a single column is not a value that reads ID', async () => {
    const states = ['TX', 'ID', 'OR'];
    for (const expectedColumns of [[], ['state']])
      expect(await read(`state\n${states.join('\n')}`, { expectedColumns })).toEqual(
        states.map((state) => ({ state })),
      );
  });

  test('is asked for when two lines could be it', async () => {
    const text = 'name\nSmith,John\nDoe,Jane\n';
    await expect(read(text)).rejects.toMatchObject(usageError(/"headerRow" option set to 1 or .* set to 2/));
    expect(await read(text, { headerRow: 1 })).toEqual([{ name: 'Smith,John' }, { name: 'Doe,Jane' }]);
    expect(await read(text, { headerRow: 2 })).toEqual([{ Smith: 'Doe', John: 'Jane' }]);
  });

  test('of a single column is asked for below what may be a title, unless the task names it', async () => {
    const text = 'Reviews\nSource: shop\n\ntext\ngood\nbad\n';
    await expect(read(text)).rejects.toMatchObject(usageError(/"headerRow" option set to 1 or .* set to 4/));
    await expect(read('# Reviews\ntext\ngood\n')).rejects.toMatchObject(usageError(/"headerRow" option set to 2/));
    expect(await read(text, { expectedColumns: ['text'] })).toEqual([{ text: 'good' }, { text: 'bad' }]);
  });

  test('may be absent', async () => {
    expect(await read('1;a\n', { headerRow: 0 })).toEqual([{ column_1: '1', column_2: 'a' }]);
  });

  test('may name a column __proto__', async () => {
    expect(JSON.stringify(await read('__proto__,b\n1,2\n'))).toBe('[{"__proto__":"1","b":"2"}]');
  });
});

describe('the encoding', () => {
  test('is Windows-1252 though the first odd byte comes last', async () => {
    const rows = await read(iconv.encode(`text\n${'plain words\n'.repeat(20_000)}5 €`, 'windows-1252'));
    expect(rows.at(-1)).toEqual({ text: '5 €' });
  });

  test('stays UTF-8 around a row in another', async () => {
    const mixed = Buffer.concat([Buffer.from('text\nCafé\n'), Buffer.from('Müller\n', 'latin1')]);
    expect(await read(mixed)).toEqual([{ text: 'Café' }, expect.stringMatching(/^line 3: .*"encoding" option/)]);
  });

  test.each([
    ['windows-1251', 'Привет мир'],
    ['shift_jis', 'テスト 東京'],
    ['gbk', '你好世界'],
  ])('is asked for when it is %s', async (encoding, text) => {
    const bytes = iconv.encode(`text\n${text}\n`, encoding);
    await expect(read(bytes)).rejects.toMatchObject(usageError(/"encoding" option/));
    expect(await read(bytes, { encoding })).toEqual([{ text }]);
  });

  const amidEnglish = (text, encoding) =>
    iconv.encode(`text\n${'The order came late\n'.repeat(30)}${text}\n`, encoding);

  test.each([
    ['windows-1250', 'Dziękuję za szybką dostawę', /Windows-1250 \("Dziękuję"\) or Windows-1252 \("Dziêkujê"\)/],
    ['windows-1250', 'Děkuji za rychlé doručení zboží', /Windows-1250/],
    ['windows-1254', 'Işık Yılmaz İstanbul', /Windows-1254/],
    ['macintosh', 'Le client a été très déçu', /"encoding" option/],
  ])('is asked for when it is %s amid English: %s', async (encoding, text, message) => {
    await expect(read(amidEnglish(text, encoding))).rejects.toMatchObject(usageError(message));
  });

  test.each([
    'Hélène',
    'Noël',
    'Jørgensen Muñoz Lefèvre Müller Conceição Forlì Guðmundsson',
    'It’s “fine” – 10 m³ or 20m² at 5°C for £12½ nº 5 ±2 µg Acme® «d’été»',
  ])('is Windows-1252 for %s', async (text) => {
    expect((await read(amidEnglish(text, 'windows-1252'))).at(-1)).toEqual({ text });
  });
});

test.each([
  ['id,Text,text \n1,2,3', {}, /line 1: two columns are named "text"/],
  ['a,b;c\n1,2;3', {}, /"delimiter" option/],
  [' \n', {}, /is empty/],
  [CLEAN, { headerRow: 9 }, /line 9.*"headerRow" option/],
  [CLEAN, { delimiter: '::' }, /"delimiter" option takes one/],
  [CLEAN, { encoding: 'klingon' }, /Unknown encoding/],
  [CLEAN, { format: 'xlsx' }, /not an xlsx/],
  [Buffer.from('d0cf11e0a1b11ae1', 'hex'), {}, /Save it as xlsx/],
])('refuses %j with %j', async (content, options, message) => {
  await expect(read(content, options)).rejects.toMatchObject(usageError(message));
});

test('reads a 6 MB cell, and refuses a row past the limit', async () => {
  const text = `${'word '.repeat(19)}"b"\n`.repeat(61_000);
  expect((await read(`id,text\n1,"${text.replaceAll('"', '""')}"\n`))[0].text === text).toBe(true);
  await expect(read(`id,text\n1,"${'x'.repeat(MAX_ROW_SIZE + 2 ** 17)}`)).rejects.toMatchObject(
    usageError(/line 2: .*32 MB/),
  );
});

test('a few accents are enough to read Windows-1252, and a word of Greek is not taken for them', async () => {
  const csv = (text) => fileOf('a.csv', Buffer.from(`id,text\n1,${text}\n`, 'latin1'));
  expect(await rowsOf(csv('Caf\xe9 M\xfcller'))).toEqual([{ id: '1', text: 'Café Müller' }]);
  await expect(rowsOf(csv('\xca\xe1\xeb\xe7\xec\xdd\xf1\xe1 \xea\xfc\xf3\xec\xe5'))).rejects.toThrow(
    '"encoding" option',
  );
});
