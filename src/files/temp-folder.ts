import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A private folder for what is too large for memory. It is made on first use. */
export class TempFolder {
  #path: Promise<string> | undefined;

  async file(name: string): Promise<string> {
    this.#path ??= mkdtemp(join(tmpdir(), 'amends-'));
    return join(await this.#path, name);
  }

  async remove(): Promise<void> {
    if (this.#path) await rm(await this.#path, { recursive: true, force: true, maxRetries: 3 });
  }
}
