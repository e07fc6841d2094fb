import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { wordsOnPages } from '../../../src/documents/readers/pdf/pdf.js';
import { objectsOf } from '../../../src/documents/readers/pdf/streams.js';
import { drawnPdf, pdfOf, SCAN, textAt } from '../../support/pdf.js';
import { read, textOf } from './support.js';

const pageOf = async (...content) => (await textOf('a.pdf', drawnPdf(content.join('')))).slice(0, -1);
const row = (y, ...cells) => cells.map((cell, at) => (cell ? textAt(50 + 130 * at, y, cell) : '')).join('');

test("each of a PDF's pages ends in a form feed, and has its form's values and its Japanese text", async () => {
  const widget = (left, rest) => `<</Type/Annot/Subtype/Widget/Rect[${left} 797 ${left + 12} 809]${rest}>>`;
  const annotations =
    widget(100, '/FT/Tx/T(Text7)/V(Ada)') + widget(200, '/FT/Tx/T(Empty)') + widget(300, '/FT/Btn/T(b)/V/Off');
  expect(await textOf('a.pdf', pdfOf([['Name:'], [], ['契約書です']], { annotations }))).toBe(
    'Name: Ada ☐\f\f契約書です\f',
  );
});

test('no page is lost from a long PDF', async () => {
  const text = await textOf('a.pdf', pdfOf(Array.from({ length: 1100 }, (_, at) => [`Lot ${at}`])));
  expect(text.split('\f')).toEqual([...Array.from({ length: 1100 }, (_, at) => `Lot ${at}`), '']);
});

test.each([
  ['Nuts 12 75', textAt(400, 100, '75') + textAt(250, 100, '12') + textAt(50, 100, 'Nuts')],
  ['Total 125', textAt(50, 100, 'Total') + textAt(200, 100, '125') + textAt(200.3, 100, '125')],
  ['Revenue 500^1', textAt(50, 100, 'Revenue 500') + textAt(121.4, 95, '1', 7)],
  ['Revenue 500^12', textAt(50, 100, 'Revenue 500') + textAt(121.4, 95, '12', 7)],
  ['Revenue 500^1', textAt(50, 100, 'Revenue 500') + textAt(121.4, 97, '1', 7)],
  ['500^1', textAt(50, 100, '500') + textAt(70, 95, '1', 7)],
  ['500^1', textAt(50, 100, '500') + textAt(70, 97, '1', 7)],
  ['Revenue 500^23', textAt(50, 100, 'Revenue 500') + textAt(121.4, 97, '23', 7)],
  ['5007', `90 Tz ${textAt(50, 100, '5007')}`],
  ['Revenue 5001', `90 Tz ${textAt(50, 100, 'Revenue 5001')}`],
  ['Revenue 5001', `-0.6 Tc ${textAt(50, 100, 'Revenue 5001')}`],
  ['Revenue 50012', textAt(50, 100, 'Revenue 500') + textAt(121.4, 100, '12')],
  ['Fee ~~900~~ 700', `${textAt(50, 100, 'Fee 900 700')}74 704 m 94 704 l S`],
  ['Fee 700', `${textAt(50, 100, 'Fee 700')}1 1 1 rg ${textAt(50, 200, 'Fee 900')}`],
  ['Fee 700', `0 0 0.5 rg 40 690 200 30 re f 1 g ${textAt(50, 100, 'Fee 700')}`],
  ['Fee 700', `q 200 0 0 30 40 690 cm BI /W 2/H 1/BPC 8/CS/G ID AA EI Q 1 g ${textAt(50, 100, 'Fee 700')}`],
  ['Fee 900 700', `${textAt(50, 100, 'Fee 900 700')}74 698 m 94 698 l S`],
  [
    'הקונה ישלם 1,200 למוכר',
    textAt(100, 100, 'YLFOM', 12, 'H') +
      textAt(141, 100, '1,200') +
      textAt(176, 100, 'NMZJ', 12, 'H') +
      textAt(210, 100, 'EQFXE', 12, 'H'),
  ],
])('a line reads as %j', async (text, content) => {
  expect(await pageOf(content)).toBe(text);
});

test("a table's cells keep their columns, also when they wrap or go on to the next page", async () => {
  const first =
    row(100, 'Date', 'Item', 'Debit', 'Credit') +
    row(120, '1 May', 'Transfer to', '500.00') +
    row(134, '', 'Savings') +
    row(154, '2 May', 'Pay', '', '70.00');
  expect((await textOf('a.pdf', drawnPdf(first, row(100, '3 May', 'Refund', '', '9.00')))).split(/[\n\f]/)).toEqual([
    'Date | Item | Debit | Credit',
    '1 May | Transfer to Savings | 500.00 | ',
    '2 May | Pay |  | 70.00',
    '3 May | Refund |  | 9.00',
    '',
  ]);
});

test('columns of text are read one after the other, between their title and what follows', async () => {
  const lines = (side) => [1, 2, 3, 4].map((at) => `and so the ${side} column goes on, line ${at}`);
  const column = (x, side) =>
    lines(side)
      .map((line, at) => textAt(x, 130 + 14 * at, line))
      .join('');
  const text = await pageOf(
    textAt(200, 100, 'A title that spans both columns'),
    column(320, 'right'),
    column(50, 'left'),
    textAt(290, 700, 'The very end'),
  );
  expect(text.split(/\n+/)).toEqual([
    'A title that spans both columns',
    ...lines('left'),
    ...lines('right'),
    'The very end',
  ]);
});

test('the wide spaces of a justified line do not make it a table', async () => {
  // In Helvetica, every digit is 0.556 of the size wide, and a space is half of that.
  const whole = (y) => textAt(50, y, '0000 0000 0000 0000 0000 0000', 10);
  const stretched = (y) => [0, 1, 2, 3].map((at) => textAt(50 + 41.707 * at, y, '2000', 10)).join('');
  expect(await pageOf(whole(100), stretched(112), stretched(124))).toBe(
    '0000 0000 0000 0000 0000 0000\n2000 2000 2000 2000\n2000 2000 2000 2000',
  );
});

test('a scan is unread behind any stamp, and a page that has only its number is blank', async () => {
  const { unread, text } = await read(
    'a.pdf',
    pdfOf([['One'], ['Exhibit A, EXH-000123, confidential', ...SCAN], ['Page 3'], []]),
  );
  expect(unread).toMatchObject([{ page: 2 }]);
  expect(text.slice(unread[0].start, unread[0].end)).toBe('Exhibit A, EXH-000123, confidential');
});

test('a small picture with only a stamp beside it is unread, and a logo on a letter is not', async () => {
  const picture = 'q 150 0 0 300 50 300 cm BI /W 2/H 1/BPC 8/CS/G ID Ax EI Q ';
  const letter = textAt(50, 600, 'We thank you for your order, which we will send within the week.');
  expect(
    (await read('a.pdf', drawnPdf(picture + textAt(50, 600, 'Received 1 May'), picture + letter))).unread,
  ).toMatchObject([{ page: 1 }]);
});

test('a picture of a sixth of the page is unread, even beside a letter', async () => {
  const picture = 'q 400 0 0 200 50 300 cm BI /W 2/H 1/BPC 8/CS/G ID Ax EI Q ';
  const letter = textAt(50, 600, 'We thank you for your order, whose prices are in the table above.');
  expect((await read('a.pdf', drawnPdf(picture + letter))).unread).toMatchObject([{ page: 1 }]);
});

test('a low raised figure is noticed in any font', async () => {
  const pdf = drawnPdf(textAt(50, 100, 'Fee 500') + textAt(100.4, 97, '1', 7) + textAt(50, 200, 'Fee 5001'));
  expect(await textOf('a.pdf', pdf.replace('Helvetica', 'Courier  '))).toBe('Fee 500^1\n\nFee 5001\f');
});

test("a scan's layer of text is read, though it is white and not drawn", async () => {
  const paper = 'q 600 0 0 800 0 0 cm BI /W 1/H 1/BPC 8/CS/G/F/AHx ID FF> EI Q ';
  expect(await pageOf(paper, '1 g 3 Tr ', textAt(50, 100, 'Fee 700'))).toBe('Fee 700');
});

test('a table that is set sideways is read along its rows', async () => {
  const table = row(100, 'Item', 'Debit', 'Credit') + row(120, 'Pay', '', '70.00');
  for (const turn of ['0 1 -1 0 800 0', '0 -1 1 0 -300 700', '-1 0 0 -1 600 800'])
    expect(await pageOf(`${turn} cm `, table)).toBe('Item | Debit | Credit\nPay |  | 70.00');
});

test('the box of a word that is set sideways is where the page shows it', async () => {
  const words = await wordsOnPages(Buffer.from(drawnPdf(`0 1 -1 0 800 0 cm ${textAt(50, 100, 'Total')}`)), [1]);
  const near = (share) => expect.closeTo(share, 2);
  expect(words.get(1)).toEqual([
    { text: 'Total', x: near(0.148), y: near(0.904), width: near(0.023), height: near(0.033) },
  ]);
});

test('a low raised figure is noticed in a long document, by its note or by the form of an amount', async () => {
  const prose = Array.from({ length: 55 }, (_, at) => textAt(50, 20 + 14 * at, 'and so on')).join('');
  const noted = textAt(50, 100, 'Revenue 500') + textAt(121.4, 97, '1', 7) + textAt(50, 700, '1 Unaudited', 8);
  const amount = textAt(50, 100, 'Revenue 1,500') + textAt(131.4, 97, '2', 7) + textAt(50, 200, 'Costs $7001');
  const text = await textOf('a.pdf', drawnPdf(prose, prose, noted, amount));
  for (const line of ['Revenue 500^1', 'Revenue 1,500^2', 'Costs $7001']) expect(text).toContain(line);
});

test('a scan whose layer of text is nonsense is unread, and one with a sound layer is not', async () => {
  const layer = (line) => [...SCAN, ...Array(30).fill(line)];
  const pages = [layer("l1I| ~r.n ,;' iiL' tHe w#m 0O0o ^^ rn"), layer('Flour, 20 sacks at $14.00 (net): 280.00 EUR')];
  const { text, unread } = await read('a.pdf', pdfOf(pages));
  expect(unread).toMatchObject([{ page: 1 }]);
  expect(text).toMatch(/^\fFlour/);
});

test('a page of codes and abbreviations is read, and one of the wrong letters is not', async () => {
  const page = (line) => Array(20).fill(line);
  const pages = [
    ['Please pay the total within thirty days.', ...page('SKU-XK7-BLK-XXL 2 PCS 14.00')],
    page('POS DBT CRD WM SPRCNTR TX 14.00'),
    page('Wkh vxssolhu vkdoo gholyhu wkh jrrgv'),
    page('7KH JRRGV PXVW EH VHQW WKLV ZHHN'),
  ];
  expect((await read('a.pdf', pdfOf(pages))).unread).toMatchObject([{ page: 3 }, { page: 4 }]);
});

/** The PDF with a further object, which is a compressed stream. */
const withStream = (pdf, entries, data) =>
  Buffer.concat([
    Buffer.from(`${pdf}99 0 obj <<${entries}/Filter/FlateDecode/Length ${data.length}>> stream\n`),
    data,
    Buffer.from('\nendstream endobj\n'),
  ]);

test('a stream whose checksum is wrong is reported', async () => {
  const data = deflateSync(textAt(50, 100, 'Total 480'), { level: 0 });
  expect((await read('a.pdf', withStream(pdfOf([['One']]), '', data))).unread).toEqual([]);
  data.write('9', data.indexOf('480'));
  expect((await read('a.pdf', withStream(pdfOf([['One']]), '', data))).unread).toMatchObject([
    { cause: 'The PDF is damaged there.' },
  ]);
});

test('an empty stream is no damage', async () => {
  expect((await read('a.pdf', withStream(pdfOf([['One']]), '', Buffer.from('\r')))).unread).toEqual([]);
});

test("the flags of a form's fields are found where they are compressed", () => {
  const pdf = withStream(pdfOf([[]]), '/Type/ObjStm/N 2/First 11', deflateSync('20 0 21 8  <</F 4>><</F 2>>'));
  expect([20, 21].map(objectsOf(pdf))).toEqual(['<</F 4>>', '<</F 2>>']);
});
