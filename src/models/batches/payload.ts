import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A request's body that is too large to hold in memory. */
export interface Payload {
  bytes: number;
  chunks(): AsyncIterable<Uint8Array>;
}

const CHUNK_BYTES = 2 ** 18;

/**
 * Writes all of `texts` to disk, and then lends them to `send`. So the length is known, and a failure to make a line
 * sends nothing. The file has no name, so a crash leaves nothing behind.
 */
export async function withPayload<T>(texts: AsyncIterable<string>, send: (payload: Payload) => Promise<T>): Promise<T> {
  const path = join(tmpdir(), `amends-batch-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await unlink(path);
    let pending = '';
    for await (const text of texts) {
      pending += text;
      if (pending.length < CHUNK_BYTES) continue;
      await file.writeFile(pending);
      pending = '';
    }
    await file.writeFile(pending);
    return await send({ bytes: (await file.stat()).size, chunks: () => chunksOf(file) });
  } finally {
    await file.close();
  }
}

async function* chunksOf(file: FileHandle): AsyncGenerator<Uint8Array> {
  for (let position = 0; ; ) {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(CHUNK_BYTES), position });
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}
