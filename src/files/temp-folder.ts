import { mkdtempSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from 'signal-exit';

const WHOLE = { recursive: true, force: true, maxRetries: 3 };

/** Removes a file or folder if the process ends, even by a signal. The function that it returns removes it now. */
export function temporary(path: string): () => Promise<void> {
  const cancel = onExit(() => rmSync(path, WHOLE));
  return () => rm(path, WHOLE).finally(cancel);
}

/** A private folder for what is too large for memory. It is made on first use. */
export class TempFolder {
  #path: string | undefined;
  #remove: (() => Promise<void>) | undefined;

  async file(name: string): Promise<string> {
    this.#path ??= mkdtempSync(join(tmpdir(), 'amends-'));
    this.#remove ??= temporary(this.#path);
    return join(this.#path, name);
  }

  async remove(): Promise<void> {
    await this.#remove?.();
  }
}
