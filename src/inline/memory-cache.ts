import { isReusable, type Reply } from '../core/reply.js';

const MAX_REPLIES = 10_000;

/** The latest replies to one task's runs in this process, and those on their way, by cache key. */
export class MemoryCache {
  readonly #replies = new Map<string, Promise<Reply | undefined>>();

  get(key: string): Promise<Reply | undefined> | undefined {
    return this.#replies.get(key);
  }

  /** Marks a call as under way, and returns the function that ends it, with a reply or without. */
  begin(key: string): (reply?: Reply) => void {
    const [oldest] = this.#replies.keys();
    if (oldest && this.#replies.size >= MAX_REPLIES) this.#replies.delete(oldest);
    let resolve: (reply: Reply | undefined) => void;
    this.#replies.set(
      key,
      new Promise((done) => {
        resolve = done;
      }),
    );
    return (reply) => {
      const kept = reply && isReusable(reply) ? reply : undefined;
      if (!kept) this.#replies.delete(key);
      resolve(kept);
    };
  }
}
