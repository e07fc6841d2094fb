import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';

/** The part of `fetch` that a call needs. */
export type Send = (
  url: string,
  init: {
    method?: string;
    headers?: Record<string, string>;
    body?: string | AsyncIterable<Uint8Array>;
    signal?: AbortSignal | null;
  },
) => Promise<{
  status: number;
  headers: Iterable<[string, string]>;
  body: Chunks | null;
}>;

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Node's own fetch gives up after 300 s without a byte, and a reasoning model can think for longer. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}

/**
 * An HTTP client for a provider at `base`. It waits as long as its signal allows, and follows no redirect, so that a
 * key goes to one host only. It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY, except for a loopback address.
 */
export async function httpClient(base: URL): Promise<Send> {
  const { Agent, EnvHttpProxyAgent, request } = await import('undici');
  const dispatcher = isLoopback(base) ? new Agent(NO_TIMEOUTS) : new EnvHttpProxyAgent(NO_TIMEOUTS);
  return async (url, init) => {
    const { statusCode, headers, body } = await request(url, {
      dispatcher,
      method: init.method as Dispatcher.HttpMethod,
      headers: init.headers,
      body: typeof init.body === 'object' ? Readable.from(init.body, { objectMode: false }) : init.body,
      signal: init.signal,
    });
    return { status: statusCode, headers: Object.entries(headers).map(([name, value]) => [name, String(value)]), body };
  };
}

/** The most that a response's body may hold. */
export const MAX_REPLY_BYTES = 8_000_000;

const UTF8 = new TextDecoder();

/** Reads a body, and hangs up at the size limit. `whole` is false if there was more. */
export async function readBody(
  body: Chunks | null,
  onChunk?: (chunk: Uint8Array) => void,
): Promise<{ text: string; whole: boolean }> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) break;
    chunks.push(chunk);
    onChunk?.(chunk);
  }
  return { text: UTF8.decode(Buffer.concat(chunks)), whole: bytes <= MAX_REPLY_BYTES };
}
