import type { Dispatcher } from 'undici';

/** Node's own fetch gives up after 300 s without a byte, and a reasoning model can think for longer. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

const BODILESS_STATUSES = new Set([204, 205, 304]);

function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostname);
}

/**
 * A `fetch` for a provider at `base` that waits as long as its signal allows, and follows no redirect, so that a key
 * goes to one host only. It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY, except for a loopback address.
 */
export async function patientFetch(base: URL): Promise<typeof fetch> {
  const { Agent, EnvHttpProxyAgent, request } = await import('undici');
  const dispatcher = isLoopback(base) ? new Agent(NO_TIMEOUTS) : new EnvHttpProxyAgent(NO_TIMEOUTS);
  return async (url, init = {}) => {
    const response = await request(String(url), {
      dispatcher,
      method: init.method as Dispatcher.HttpMethod,
      headers: init.headers as Record<string, string>,
      body: init.body as string,
      signal: init.signal,
    });
    const body = await response.body.arrayBuffer();
    return new Response(BODILESS_STATUSES.has(response.statusCode) ? null : body, {
      // Some gateways invent statuses above 599, which a Response cannot hold.
      status: Math.min(response.statusCode, 599),
      headers: Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
    });
  };
}
