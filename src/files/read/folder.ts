import { createHash } from 'node:crypto';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { UsageError } from '../../core/errors.js';
import type { FileRef } from '../../core/item.js';
import { messageOf } from '../../core/text.js';
import { explained } from '../system-error.js';
import { adviceOnUnreadable, isZip, mediaTypeOf } from './media-type.js';
import { type InputOptions, type InputRecord, MAX_ROW_SIZE, type Records, type Source, TOO_LARGE } from './record.js';
import { openText, readHead, withPlainLineEnds } from './text.js';

/** Hidden files, and what Windows, macOS and Office leave in folders unasked. */
const IGNORED = /^(\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i;

/** A row for each file at any depth, in the order of their paths. */
export async function openFolder(folder: Source, options: InputOptions): Promise<Records> {
  const files: Source[] = [];
  for await (const file of filesIn(folder.path, '', [])) files.push(file);
  if (files.length === 0) throw new UsageError(`The folder ${folder.name} holds no files, or only hidden ones.`);
  files.sort((a, b) => (a.name < b.name ? -1 : 1));
  return documentRecords(files, options);
}

/** A row for each file, whose name is the row's id. */
export function documentRecords(files: Source[], options: InputOptions): Records {
  return async function* () {
    for (const file of files) {
      yield await readDocument(file, options).catch((error: unknown) => {
        const cause = explained(error, 'read it');
        if (!(cause instanceof UsageError)) throw cause;
        return { where: file.name, problem: cause.message };
      });
    }
  };
}

async function* filesIn(folder: string, prefix: string, ancestors: string[]): AsyncGenerator<Source> {
  const real = await realpath(folder);
  if (ancestors.includes(real)) return;
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (IGNORED.test(entry.name)) continue;
    const path = join(folder, entry.name);
    // macOS spells accents in names differently, and an id should be the same on every system.
    const name = prefix + entry.name.normalize();
    const target = entry.isSymbolicLink() ? await stat(path).catch(() => entry) : entry;
    if (target.isDirectory()) yield* filesIn(path, `${name}/`, [...ancestors, real]);
    else yield { path, name };
  }
}

async function readDocument({ path, name: id }: Source, { encoding }: InputOptions): Promise<InputRecord> {
  const info = await stat(path);
  if (!info.isFile()) throw new UsageError('It is not a regular file.');
  if (info.size > MAX_ROW_SIZE) throw new UsageError(TOO_LARGE);

  const name = posix.basename(id);
  const head = await readHead(path);
  const mediaType = mediaTypeOf(head);
  if (!mediaType) return { where: id, row: { id, name, text: await plainText(path, head, encoding) } };

  const bytes = await readFile(path);
  const file: FileRef = { sha256: sha256Of(bytes), name, mediaType, bytes: bytes.length };
  const text = mediaType === 'application/pdf' ? await textLayer(bytes) : '';
  const readAgain = async (): Promise<Uint8Array> => {
    const again = await readFile(path);
    if (sha256Of(again) !== file.sha256) throw new UsageError(`${id} changed while it was being read. Run again.`);
    return again;
  };
  return { where: id, row: { id, name, file, text }, readFile: readAgain };
}

function sha256Of(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

async function plainText(path: string, head: Buffer, encoding: string | undefined): Promise<string> {
  const advice = isZip(head) ? 'is an Office file or a zip archive. Save it as text or PDF' : adviceOnUnreadable(head);
  if (advice) throw new UsageError(`It ${advice}.`);
  const file = await openText({ path, name: 'It' }, encoding);
  let text = '';
  for await (const chunk of file.chunks()) text += chunk;
  const problem = /\S/.test(text) ? file.damageIn(text) : 'It is empty.';
  if (problem) throw new UsageError(problem);
  return text;
}

async function textLayer(bytes: Uint8Array): Promise<string> {
  const { extractText, getDocumentProxy } = await import('unpdf');
  try {
    // At any other verbosity, PDF.js prints its warnings to standard output.
    const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
    const { text: pages } = await extractText(pdf).finally(() => pdf.loadingTask.destroy());
    return withPlainLineEnds(pages.join('\n\n')).trim();
  } catch (error) {
    throw new UsageError(`It is a damaged or password-protected PDF: ${messageOf(error)}`, { cause: error });
  }
}
