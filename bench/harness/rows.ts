import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';

const ROW_BYTES = 1024;

/** A line of the input, by default 1 KB long. Its filler differs from row to row, so that no store can compress it away. */
export function rowLine(number: number, bytes = ROW_BYTES): string {
  const line = (filler: string): string =>
    `${JSON.stringify({ id: String(number), text: `Comment #${number}: ${filler}` })}\n`;
  const noise = createHash('shake256', { outputLength: bytes }).update(String(number)).digest('base64url');
  return line(noise.replace(/[-_\d]/g, ' ').slice(0, bytes - line('').length));
}

export function numbersUpTo(last: number): number[] {
  return Array.from({ length: last }, (_, at) => at + 1);
}

export function writeRows(path: string, numbers: number[], bytes?: number): Promise<void> {
  return pipeline(function* () {
    for (const number of numbers) yield rowLine(number, bytes);
  }, createWriteStream(path));
}

export function rowNumberIn(request: string): number {
  return Number(/Comment #(\d+):/.exec(request)?.[1]);
}

/** The model's first answer to every fifth row breaks the schema. */
export function attemptsFor(number: number): number {
  return number % 5 === 0 ? 2 : 1;
}

export const CALLS_A_ROW = 1.2;

export function answerTo(number: number, attempt: number): object {
  return { number, label: attempt < attemptsFor(number) ? 'unclear' : 'complaint' };
}
