import { expect, test } from 'vitest';
import { pdfOf, SCAN } from '../../support/pdf.js';
import { attachment, emailOf } from '../../support/scans.js';
import { read, textOf } from './support.js';

const latin1 = (text) => Buffer.from(text, 'latin1');
const bodyOf = async (email) => (await textOf('a.eml', email)).replace('From: a@example.com\n\n', '');
const [PLAIN, HTML] = ['Content-Type: text/plain', 'Content-Type: text/html'];

/** As much of a PNG as gives its size. */
function pngOf(width, height) {
  const png = latin1('\x89PNG\r\n\x1a\n\0\0\0\rIHDR'.padEnd(33, '\0'));
  png.writeUInt32BE(width, 16);
  png.writeUInt32BE(height, 20);
  return png;
}

test('an email gives its headers, its body and each attachment, or why that was not read', async () => {
  const email = emailOf([
    [`${PLAIN}; charset=utf-8`, 'Café'],
    attachment('a.pdf', pdfOf([['One'], ['Two']])),
    attachment('b.docx', 'PK\x03\x04'),
  ]);
  const { text, unread } = await read(
    'a.eml',
    `To: =?utf-8?q?Zo=C3=AB?= <z@example.com>\nSubject: Müller\nX-Spam: 0\n${email}`,
  );
  expect(text).toMatch(
    /^From: a@example.com\nTo: Zoë <z@example.com>\nSubject: Müller\n\nCafé\n\n# Attachment: a.pdf\n\nOne\nTwo\n\n# Attachment: b.docx\n\n\(Not read\. .*damaged/,
  );
  expect(unread).toMatchObject([{ what: 'the attachment b.docx', cause: expect.stringContaining('damaged') }]);
});

test.each([
  ['windows-1252', 'It\x92s \x80120', 'It’s €120'],
  ['iso-8859-1', 'It\x92s \x80120', 'It’s €120'],
  ['us-ascii', 'Caf\xe9 M\xfcller', 'Café Müller'],
  ['iso-8859-2', '5 z\xb3', '5 zł'],
  ['iso-2022-jp', '\x1b$BF|K\\\x1b(B', '日本'],
])('a body or an attachment in %s', async (charset, bytes, text) => {
  const type = `text/plain; charset=${charset}`;
  const email = emailOf([[`Content-Type: ${type}`, latin1(bytes)], attachment('a.txt', latin1(bytes), type)]);
  expect(await bodyOf(email)).toBe(`${text}\n\n# Attachment: a.txt\n\n${text}`);
});

test('every part of a mixed email is read, and the richest of its versions', async () => {
  const forward = `From: b@example.com\n${HTML}\n\n<p>Shipped`;
  const parts = [
    [PLAIN, 'Total 120'],
    [HTML, '<body>30 days</body>'],
    ['Content-Type: message/rfc822\nContent-Disposition: inline', forward],
  ];
  expect(await bodyOf(emailOf(parts))).toBe(
    'Total 120\n\n30 days\n\n# Attachment: unnamed.eml\n\nFrom: b@example.com\n\nShipped',
  );
  expect(
    await bodyOf(
      emailOf(
        [
          [PLAIN, 'See HTML'],
          [HTML, 'Total 9'],
        ],
        'alternative',
      ),
    ),
  ).toBe('Total 9');
  expect(await bodyOf(Buffer.from('\ufeffFrom: a@example.com\r\n\r\n5 €', 'utf16le'))).toBe('5 €');
});

test('a photo and a scan are unread, and the logo in a signature is not', async () => {
  const inline = (id, png) => [
    `Content-Type: image/png\nContent-ID: <${id}>\nContent-Disposition: inline; filename=${id}.png`,
    png,
  ];
  const { unread, enclosed } = await read(
    'a.eml',
    emailOf([
      [HTML, '<img src="cid:pasted"><img src="cid:small"><img src="cid:scaled" width="150">'],
      inline('pasted', pngOf(900, 1200)),
      inline('small', pngOf(200, 60)),
      inline('scaled', pngOf(1500, 600)),
      attachment('image001.png', pngOf(200, 60), 'image/png'),
      attachment('smime.p7s', '\x30\0\0', 'application/pkcs7-signature'),
      attachment('scan.pdf', pdfOf([['One'], SCAN])),
    ]),
  );
  expect(unread.map(({ what }) => what)).toEqual(['the attachment pasted.png', 'page 2 of the attachment scan.pdf']);
  expect(enclosed.map(({ file }) => file)).toEqual(unread.map(({ file }) => file));
});

test('a small picture amid the text is unread, and one above or below the letter is not', async () => {
  const ids = ['head', 'clipping', 'smiley', 'banner'];
  const [head, clipping, smiley, banner] = ids.map((id) => `<img src="cid:${id}">`);
  const { unread } = await read(
    'a.eml',
    emailOf([
      [HTML, `${head}<p>The total is:</p>${clipping}${smiley}<p>Kind regards,</p>${banner}`],
      ...ids.map((id) => [
        `Content-Type: image/png\nContent-ID: <${id}>\nContent-Disposition: inline; filename=${id}.png`,
        pngOf(id === 'smiley' ? 20 : 400, 40),
      ]),
    ]),
  );
  expect(unread.map(({ what }) => what)).toEqual(['the attachment clipping.png']);
});

test("a header that is not encoded is read in the body's character set", async () => {
  const email = 'Subject: \xf3\xde\xa3\xd4\nContent-Type: text/plain; charset=koi8-r\n\n480';
  expect((await read('a.eml', Buffer.from(email, 'latin1'))).text).toBe('Subject: Счёт\n\n480');
  expect((await read('a.eml', email.replace(/: .*/, ': Счёт'))).text).toBe('Subject: Счёт\n\n480');
});

test.each([
  ['<img src="https://example.com/a/8f3.png?key=1">', ['the picture 8f3.png']],
  ['Your bill:<img src="https://example.com/8f3" style="width:600px">', ['the picture 8f3']],
  ['<p>Thanks,<p>Ann<img src="https://example.com/invoice-7.jpg">', ['the picture invoice-7.jpg']],
  ['<p>Paid.<p>Kind regards,<br>Ann<img src="https://example.com/8f3.png">', []],
  ['Paid.<img src="https://example.com/logo.png"><img src="https://example.com/8f3.png" width=120>', []],
  ['<p>Paid.<p>Best,<br>Ann<img src="https://example.com/8f3.png" width=600 height=300>', []],
  ['Paid.<img src="https://example.com/8f3.png" width=150 style="width:100%">', []],
  ['Paid.<img src="https://example.com/open" width=1 height=1>', []],
  [`${'A long letter. '.repeat(40)}<img src="https://example.com/8f3.png">`, []],
])('pictures that are only linked, in %.70s', async (html, unread) => {
  expect((await read('a.eml', emailOf([[HTML, html]]))).unread.map(({ what }) => what)).toEqual(unread);
});
