import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatPath } from '../../src/core/json.js';
import { locate } from '../../src/documents/evidence.js';
import { evidenceTexts } from '../../src/documents/source-texts.js';
import { Substrings } from '../../src/documents/text-index/substrings.js';
import { shownTexts } from '../../src/task/grounding.js';

const inText = (value, text, origins) => locate(value, new Map([['text', text]]), origins);

/** The text with each place in braces. */
function marked(value, text, origins) {
  const places = inText(value, text, origins).sort((a, b) => b.start - a.start);
  return places.reduce(
    (text, { path, start, end }) =>
      `${text.slice(0, start)}{${formatPath(path)}=${text.slice(start, end)}}${text.slice(end)}`,
    text,
  );
}
const unmarked = (text) => text.replace(/\{[^=]*=([^}]*)\}/g, '$1');

test.each([
  [{ total: 5 }, 'Tea 5.00\nSubtotal 5.00\nTotal {total=5.00}\nCash 5.00'],
  [{ dueDate: '2024-03-05' }, 'Date: 5 March 2024\nDue date: {dueDate=05/03/2024}'],
  [{ 合計: 1200 }, '小計 １，２００円\n合計 {合計=１，２００}円'],
  [
    {
      lines: [
        { qty: 2, name: 'Tea' },
        { qty: 2, name: 'Cake' },
      ],
    },
    'Table 2\nQty Item\n{lines[0].qty=2}          {lines[0].name=Tea}\n{lines[1].qty=2}          {lines[1].name=Cake}',
  ],
  [
    [
      { who: 'Ann', paid: 7 },
      { who: 'Ann', paid: 5 },
    ],
    '{[1].who=Ann} paid {[1].paid=5}. Bob paid 7. {[0].who=Ann} paid {[0].paid=7}. Bob paid 5.',
  ],
  [['甲', '乙', '甲'], '😀{[0]=甲}は{[1]=乙}に、{[2]=甲}の'],
])('of several matches, the one beside its name or its neighbours is taken (%#)', (value, text) =>
  expect(marked(value, unmarked(text))).toBe(text),
);

test('the part that gave a value is looked in first, and then the rest', () => {
  const origins = [
    { path: [], column: 'text', start: 0, end: 5 },
    { path: ['b'], column: 'text', start: 6, end: 11 },
  ];
  expect(marked({ a: 'x', b: ['x', 'z'] }, 'y x y y x y z', origins)).toBe('y {a=x} y y {b[0]=x} y {b[1]=z}');
});

test('a form feed ends a page, and a text with none has no pages', () => {
  expect(inText(['a', 'c', 'q', true, null], 'a\f\fc\f').map(({ page }) => page)).toEqual([1, 3]);
  expect(inText('a', 'a')).toEqual([{ path: [], column: 'text', start: 0, end: 1, page: null }]);
});

test('hidden columns and right answers are no source', async () => {
  const row = { id: '7', text: 'Tea for two', total: '7', gold: '7', key: '7', note: '7' };
  const columns = (spec) => [...evidenceTexts({ review: { hide: ['Key'] }, ...spec }, row, { total: 7 }).keys()];
  expect(columns({})).toEqual(['text', 'note']);
  expect(columns({ promptColumns: ['text', 'key'] })).toEqual(['text']);
  const shown = await shownTexts({ prompt: (row) => `${row.text} ${row.key}`, review: { hide: ['key'] } }, row);
  expect([...shown.keys()]).toEqual(['text']);
});

test('planted entries are found where they were planted, in any script and however often they repeat', () => {
  const entry = fc.record({
    name: fc.constantFrom('Acme Ltd', '株式会社山田', '𠮷野家', '北京公司', 'شركة النور'),
    fee: fc.constantFrom(1, 25, 1200),
  });
  const filler = fc.constantFrom('', 'Terms apply.\n', '本契約は有効とする。\n', '😀\n', '\f');
  const planted = fc.array(fc.tuple(filler, entry), { maxLength: 120, size: 'max' });
  const property = fc.property(planted, (pieces) => {
    let text = '';
    const wanted = pieces.flatMap(([before, { name, fee }], at) => {
      const start = text.length + before.length;
      text += `${before}${name}: ${fee}\n`;
      const page = text.split('\f').length;
      return [
        { path: [at, 'name'], column: 'text', start, end: start + name.length, page },
        { path: [at, 'fee'], column: 'text', start: start + name.length + 2, end: text.length - 1, page },
      ];
    });
    const value = pieces.map(([, { name, fee }]) => ({ name, fee }));
    expect(inText(value, `${text}\f`)).toEqual(wanted);
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});

test('the table of n-grams finds what a scan finds', () => {
  const text = fc.sample(fc.constantFrom(...'ab山'), { seed: 7, numRuns: 21_000 }).join('');
  const substrings = new Substrings(text);
  for (let at = 0; at < 200; at++) {
    const needle = at % 7 === 0 ? `${text.slice(at, at + 9)}c` : text.slice(at, at + [1, 3, 5, 11][at % 4]);
    const scanned = Array.from(text.matchAll(new RegExp(`(?=${needle})`, 'g')), ({ index }) => index);
    expect(substrings.offsetsOf(needle).join()).toBe(scanned.join());
  }
});

test("a value that its entry's quote holds is found there, and not on the page before", () => {
  const quote = 'The Supplier shall pay for each late delivery.';
  const [payer] = inText([{ payer: 'Supplier', quote }], `Ask the Supplier.\f${quote}\f`);
  expect(payer).toMatchObject({ path: [0, 'payer'], page: 2 });
});

test.each([
  [0.5, 'ratio 10.5 or .50', '.50'],
  [1234.5, '234.5 of 1.234,50', '1.234,50'],
  [19, '190 19.5\n019', '019'],
  [1000, '10000\n1 000', '1 000'],
])('%d is found among numbers that have its digits', (value, text, printed) => {
  const [{ start, end }] = locate({ value }, new Map([['text', text]]));
  expect(text.slice(start, end)).toBe(printed);
});
