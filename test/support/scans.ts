import { deflateSync, inflateSync } from 'node:zlib';
import { LiteParse, type ScreenshotResult } from '@llamaindex/liteparse';
import { drawnPdf } from './pdf.js';

type Picture = { width: number; height: number; pixels: Buffer };
/** An email's part, as its headers and its bytes. */
type Part = [string, string | Buffer];

/** A picture of a page with this content, as a PNG and as its grey pixels. */
export async function pictureOf(content: string) {
  const parser = new LiteParse({ ocrEnabled: false, quiet: true, dpi: 72 });
  const [{ imageBuffer: png, width, height }] = (await parser.screenshot(Buffer.from(drawnPdf(content)))) as [
    ScreenshotResult,
  ];
  return { png, width, height, pixels: greyOf(png, width, height) };
}

/** Content for `drawnPdf` that fills the page with a picture. */
export function scanOf({ width, height, pixels }: Picture) {
  const data = deflateSync(pixels).toString('hex');
  return `q 600 0 0 800 0 0 cm BI /W ${width}/H ${height}/BPC 8/CS/G/F[/AHx/Fl] ID ${data}> EI Q\n`;
}

export function tiffOf(...pictures: Picture[]) {
  const parts: Buffer[] = [Buffer.from('49492a0008000000', 'hex')];
  let at = 8;
  for (const [number, { width, height, pixels }] of pictures.entries()) {
    const directory = Buffer.alloc(2 + 12 * 8 + 4);
    const tags = {
      256: width,
      257: height,
      258: 8,
      259: 1,
      262: 1,
      273: at + directory.length,
      278: height,
      279: pixels.length,
    };
    directory.writeUInt16LE(8);
    for (const [place, [tag, value]] of Object.entries(tags).entries()) {
      directory.writeUInt16LE(Number(tag), 2 + 12 * place);
      directory.writeUInt16LE([258, 259, 262].includes(Number(tag)) ? 3 : 4, 4 + 12 * place);
      directory.writeUInt32LE(1, 6 + 12 * place);
      directory.writeUInt32LE(value, 10 + 12 * place);
    }
    at += directory.length + pixels.length;
    directory.writeUInt32LE(number < pictures.length - 1 ? at : 0, directory.length - 4);
    parts.push(directory, pixels);
  }
  return Buffer.concat(parts);
}

export function emailOf(parts: Part[], type = 'mixed') {
  const encoded = parts.map(
    ([headers, body]) =>
      `--${type}\n${headers}\nContent-Transfer-Encoding: base64\n\n${Buffer.from(body).toString('base64')}\n`,
  );
  return `From: a@example.com\nContent-Type: multipart/${type}; boundary=${type}\n\n${encoded.join('')}--${type}--\n`;
}

export const attachment = (name: string, bytes: string | Buffer, type = 'application/octet-stream'): Part => [
  `Content-Type: ${type}\nContent-Disposition: attachment; filename="${name}"`,
  bytes,
];

/** The first channel of a PNG in colour. */
function greyOf(png: Buffer, width: number, height: number) {
  const chunks = [];
  for (let at = 8; at < png.length; at += 12 + png.readUInt32BE(at))
    if (png.toString('latin1', at + 4, at + 8) === 'IDAT')
      chunks.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  const [data, channels] = [inflateSync(Buffer.concat(chunks)), png[25] === 6 ? 4 : 3];
  const pixels = Buffer.alloc(width * height);
  for (let y = 0, at = 0; y < height; y++) {
    const row = y * (1 + width * channels);
    for (let x = 0; x < width; x++, at++) {
      const [left = 0, up = 0, corner = 0] = [
        x && pixels[at - 1],
        y && pixels[at - width],
        x && y && pixels[at - width - 1],
      ];
      const distance = (each: number) => Math.abs(left + up - corner - each);
      const nearest = [up, corner].reduce((best, each) => (distance(each) < distance(best) ? each : best), left);
      pixels[at] =
        data.readUInt8(row + 1 + x * channels) + ([0, left, up, (left + up) >> 1, nearest][data.readUInt8(row)] ?? 0);
    }
  }
  return pixels;
}
