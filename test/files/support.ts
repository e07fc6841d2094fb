import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { openInput } from '../../src/files/input.js';
import { scratch } from '../support/scratch.js';

/** A scratch folder that holds these files. */
export function folderOf(files) {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (name, content) => join(folderOf({ [name]: content }), name);

export async function recordsOf(path, options) {
  const input = await openInput(path, options);
  try {
    const records = [];
    for await (const record of input.records()) records.push(record);
    return records;
  } finally {
    await input.close();
  }
}

/** Each row, or in a broken one's place, `where: problem`. */
export async function rowsOf(path, options) {
  return (await recordsOf(path, options)).map((record) => record.row ?? `${record.where}: ${record.problem}`);
}

export const usageError = (pattern) => ({ name: 'UsageError', message: expect.stringMatching(pattern) });

export const PDF = `%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 56>> stream
BT /F 12 Tf 20 99 Td (Shop) Tj 0 -20 Td (Total 9) Tj ET
endstream endobj
trailer <</Root 1 0 R>>`;
