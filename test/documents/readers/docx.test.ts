import { expect, test } from 'vitest';
import { docxOf, paragraph, read, run, textOf } from './support.js';

const field = (data, code = '', result = '') =>
  `<w:r><w:fldChar w:fldCharType="begin"><w:ffData>${data}</w:ffData></w:fldChar></w:r>${code}` +
  `<w:r><w:fldChar w:fldCharType="separate"/></w:r>${result}<w:r><w:fldChar w:fldCharType="end"/></w:r>`;
const math = (name, text) => `<m:${name}><m:r><m:t>${text}</m:t></m:r></m:${name}>`;
const box = `<w:txbxContent>${paragraph('30 days')}</w:txbxContent>`;
const control = (content, properties = '') =>
  `<w:sdt><w:sdtPr>${properties}</w:sdtPr><w:sdtContent>${content}</w:sdtContent></w:sdt>`;
const [PROMPT, WHITE] = ['<w:showingPlcHdr/>', '<w:color w:val="FFFFFF"/>'];
const RAISED = '<w:vertAlign w:val="superscript"/>';

test.each([
  [
    '☒☐',
    field('<w:checkBox><w:checked/></w:checkBox>') +
      field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'),
  ],
  ['B', field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>')],
  ['due', field('', `<w:r><w:instrText>IF</w:instrText></w:r>${field('', '', run('7'))}`, run('due'))],
  ['4,200', `<w:fldSimple w:instr="MERGEFIELD sum">${run('4,200')}</w:fldSimple>`],
  [
    '☑ 5 μg',
    `<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>${run(' 5 ')}${run('m', '<w:rFonts w:ascii="Symbol"/>')}${run('g')}`,
  ],
  ['東京', `<w:r><w:ruby><w:rt>${run('とうきょう')}</w:rt><w:rubyBase>${run('東京')}</w:rubyBase></w:ruby></w:r>`],
  ['(a+b)/2', `<m:oMath><m:f>${math('num', 'a+b')}${math('den', '2')}</m:f></m:oMath>`],
  ['10^3', `<m:oMath><m:sSup>${math('e', '10')}${math('sup', '3')}</m:sSup></m:oMath>`],
  ['500^12 30', run('500') + run('1', RAISED) + run('2', RAISED) + run('30')],
  ['120\n30', '<w:r><w:t>120</w:t><w:br w:type="page"/><w:t>30</w:t></w:r>'],
  ['10-4 2024', '<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>4</w:t><w:ptab/><w:t>2024</w:t></w:r>'],
  [
    '120\n\n30 days',
    `${run('120')}<w:r><mc:AlternateContent><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></mc:AlternateContent></w:r>`,
  ],
  [
    '~~900~~ 700',
    run('9', '<w:strike/>') +
      run('00 ', '<w:strike/>') +
      run('800', '<w:vanish/>') +
      run('700', '<w:vanish w:val="0"/>'),
  ],
  ['Name: Fee: 7', run('Name: ') + control(run('Click here'), PROMPT) + run('Fee: ') + control(run('7'))],
  ['7 9', run('7') + run('8', WHITE) + run('9', `${WHITE}<w:shd w:val="clear" w:fill="000080"/>`)],
  ['30 days', `<w:r><w:rPr>${WHITE}</w:rPr><w:pict>${box}</w:pict></w:r>`],
  ['Draft', run('Draft', `${WHITE}<w:outline/>`)],
  ['Birch Ltd', control(run('Birch Ltd'), PROMPT)],
  ['700', `<w:del>${run('900')}</w:del><w:ins>${run('700')}</w:ins>${run('800', '<w:rStyle w:val="Note"/>')}`],
])('a paragraph reads as %j', async (text, content) => {
  const styles =
    '<w:styles><w:style w:styleId="Note"><w:basedOn w:val="Hidden"/></w:style><w:style w:styleId="Hidden"><w:rPr><w:vanish/></w:rPr></w:style></w:styles>';
  expect(await textOf('a.docx', await docxOf(paragraph(content), { 'word/styles.xml': styles }))).toBe(text);
});

test('clauses are numbered as Word counts them', async () => {
  const level = (at, format, text) =>
    `<w:lvl w:ilvl="${at}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
  const list = (id, more = '') => `<w:num w:numId="${id}"><w:abstractNumId w:val="0"/>${more}</w:num>`;
  const numbered = (depth, id = 1) => `<w:numPr><w:ilvl w:val="${depth}"/><w:numId w:val="${id}"/></w:numPr>`;
  const heading = '<w:pStyle w:val="Heading1"/>';
  const properties = [
    heading,
    numbered(1),
    numbered(2),
    numbered(2),
    '',
    heading,
    numbered(1),
    numbered(0, 2),
    numbered(0, 2),
  ];
  const docx = await docxOf(properties.map((each) => paragraph('x', each)).join(''), {
    'word/styles.xml': `<w:styles><w:style w:styleId="Heading1"><w:pPr>${numbered(0)}</w:pPr></w:style></w:styles>`,
    'word/numbering.xml': `<w:numbering><w:abstractNum w:abstractNumId="0">${level(0, 'decimal', '%1.')}${level(1, 'decimal', '%1.%2')}${level(2, 'lowerRoman', '(%3)')}</w:abstractNum>${list(1)}${list(2, '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>')}</w:numbering>`,
  });
  expect((await textOf('a.docx', docx)).split(/ ?x\n*/)).toEqual([
    '# 1.',
    '1.1',
    '(i)',
    '(ii)',
    '',
    '# 2.',
    '2.1',
    '7.',
    '8.',
    '',
  ]);
});

test('merged cells keep their columns, and a letterhead stands once', async () => {
  const cell = (text, properties = '') =>
    `<w:tc><w:tcPr>${properties}</w:tcPr>${text
      .split('/')
      .map((each) => paragraph(each))
      .join('')}</w:tc>`;
  const rows = [
    cell('North', '<w:vMerge w:val="restart"/>') + cell('Rent/a month') + cell('900'),
    cell('', '<w:vMerge/>') + cell('') + cell('4'),
    cell('Total', '<w:gridSpan w:val="2"/>') + cell('904'),
  ];
  const header = `<w:hdr>${paragraph('Smith &amp; Sons')}</w:hdr>`;
  const docx = await docxOf(`<w:tbl><w:tr>${rows.join('</w:tr><w:tr>')}</w:tr></w:tbl>`, {
    'word/header1.xml': header,
    'word/header2.xml': header,
  });
  expect(await textOf('a.docx', docx)).toBe('Smith & Sons\n\nNorth | Rent a month | 900\nNorth |  | 4\nTotal |  | 904');
});

test('notes and embedded HTML are read, and a large picture is unread where a small one is not', async () => {
  const picture = (id, inches) =>
    `<w:r><w:drawing><wp:inline><wp:extent cx="${inches * 914_400}" cy="${inches * 914_400}"/><a:blip r:embed="${id}"/></wp:inline></w:drawing></w:r>`;
  const targets = { a: 'media/a.png', b: 'media/b.png', c: 'c.html' };
  const docx = await docxOf(
    `${paragraph(`${run('500')}<w:r><w:footnoteReference w:id="4"/></w:r>${picture('a', 1)}${picture('b', 6)}`)}<w:altChunk r:id="c"/>`,
    {
      'word/_rels/document.xml.rels': `<Relationships>${Object.entries(targets)
        .map(([id, to]) => `<Relationship Id="${id}" Target="${to}"/>`)
        .join('')}</Relationships>`,
      'word/footnotes.xml': `<w:footnotes><w:footnote w:id="4">${paragraph('Net.')}</w:footnote></w:footnotes>`,
      'word/media/a.png': Buffer.from('\x89PNG\r\na', 'latin1'),
      'word/media/b.png': Buffer.from('\x89PNG\r\nb', 'latin1'),
      'word/c.html': '<p>Total 310',
    },
  );
  const { text, unread } = await read('a.docx', docx);
  expect(text.split(/\n+/)).toEqual(['500[1]', '[1] Net.', '# Picture: b.png', '# Attachment: c.html', 'Total 310']);
  expect(unread).toMatchObject([{ what: 'the picture b.png', file: { mediaType: 'image/png' } }]);
});

test('the bullets of a checklist are its ticks', async () => {
  const lists = ['\uf0fe', '\uf0a8', '\uf0a7'].map(
    (sign, id) =>
      `<w:abstractNum w:abstractNumId="${id}"><w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="${sign}"/><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr></w:lvl></w:abstractNum><w:num w:numId="${id + 1}"><w:abstractNumId w:val="${id}"/></w:num>`,
  );
  const body = ['Paid', 'Sent', 'Note'].map((text, at) =>
    paragraph(text, `<w:numPr><w:numId w:val="${at + 1}"/></w:numPr>`),
  );
  const file = await docxOf(body.join(''), { 'word/numbering.xml': `<w:numbering>${lists.join('')}</w:numbering>` });
  expect(await textOf('a.docx', file)).toBe('☑ Paid\n☐ Sent\n* Note');
});

test('a cell that only prompts for text is empty, and a white heading in a table is read', async () => {
  const cell = (content) => `<w:tc>${paragraph(content)}</w:tc>`;
  const rows = [cell(run('Name', WHITE)) + cell('Fee'), control(cell('Click here'), PROMPT) + cell('7')];
  const table = `<w:tbl>${rows.map((row) => `<w:tr>${row}</w:tr>`).join('')}</w:tbl>`;
  expect(await textOf('a.docx', await docxOf(table))).toBe('Name | Fee\n | 7');
});

test('a prompt in any language is known from the glossary', async () => {
  const part = `<w:docPartPr><w:name w:val="a"/></w:docPartPr><w:docPartBody>${paragraph('Ihr Name')}</w:docPartBody>`;
  const glossary = `<w:glossaryDocument><w:docParts><w:docPart>${part}</w:docPart></w:docParts></w:glossaryDocument>`;
  const named = (text) => control(run(text), `${PROMPT}<w:placeholder><w:docPart w:val="a"/></w:placeholder>`);
  const docx = await docxOf(paragraph(named('Ihr Name') + named('Ada')), { 'word/glossary/document.xml': glossary });
  expect(await textOf('a.docx', docx)).toBe('Ada');
});

test('a small picture is unread where it follows some text', async () => {
  const picture = paragraph(
    '<w:r><wp:inline><wp:extent cx="3800000" cy="400000"/><a:blip r:embed="p"/></wp:inline></w:r>',
  );
  const parts = {
    'word/_rels/document.xml.rels': '<Relationships><Relationship Id="p" Target="media/p.png"/></Relationships>',
    'word/media/p.png': Buffer.from('\x89PNG\r\np', 'latin1'),
  };
  const unreadIn = async (body) => (await read('a.docx', await docxOf(body, parts))).unread;
  expect(await unreadIn(paragraph('The total is:') + picture)).toMatchObject([{ what: 'the picture p.png' }]);
  expect(await unreadIn(picture + paragraph('The total is 5.'))).toEqual([]);
});

test('a large picture that is only linked is unread', async () => {
  const picture = '<w:r><wp:inline><wp:extent cx="5000000" cy="7000000"/><a:blip r:link="p"/></wp:inline></w:r>';
  const links = '<Relationships><Relationship Id="p" Target="https://example.com/7.png"/></Relationships>';
  const docx = await docxOf(paragraph('See below') + paragraph(picture), { 'word/_rels/document.xml.rels': links });
  expect((await read('a.docx', docx)).unread).toMatchObject([
    { what: 'the picture 7.png', cause: expect.stringContaining('address') },
  ]);
});
