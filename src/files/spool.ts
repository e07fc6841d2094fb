import { createReadStream } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import type { Records } from './record.js';
import type { TempFolder } from './temp-folder.js';

const BLOCK_CHARACTERS = 256 * 1024;

/** For records that are slow to parse: a reading that reaches the end leaves a copy, which later readings stream. */
export function spooled(records: Records, temp: TempFolder): Records {
  let readings = 0;
  let copy: string | undefined;
  return async function* () {
    if (copy) {
      for await (const line of linesOf(copy)) yield JSON.parse(line);
      return;
    }
    const path = await temp.file(`records-${++readings}`);
    let block = '';
    for await (const record of records()) {
      block += `${JSON.stringify(record)}\n`;
      yield record;
      if (block.length < BLOCK_CHARACTERS) continue;
      await appendFile(path, block);
      block = '';
    }
    await appendFile(path, block);
    copy = path;
  };
}

/** Not `readline`, which reads far ahead of a slow consumer and may also break lines at U+2028. */
export async function* linesOf(path: string): AsyncGenerator<string> {
  let unfinished = '';
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* lines;
  }
}
