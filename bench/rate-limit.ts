// How much of a rate limit that it was never told about does Amends use, and how often is it refused?
// The model is simulated, on loopback, and the task runs in process. Usage: npx jiti bench/rate-limit.ts [rows]
import { z } from 'zod';
import { defineTask, run } from '../src/index.js';
import { startModelServer } from '../src/testing.js';
import { fixedWindow, tokenBucket } from '../test/resilience/rate-limits.js';

const PER_SECOND = 50;
const LATENCY_MS = 100;
const rows = Number(process.argv[2] ?? 1500);

async function measure(limit: (perSecond: number) => () => boolean, retryAfter: boolean): Promise<object> {
  const accepts = limit(PER_SECOND);
  const refusal = { status: 429, headers: retryAfter ? { 'retry-after': '1' } : undefined, body: 'Too many requests' };
  const server = await startModelServer({
    respond: () => (accepts() ? new Promise((resolve) => setTimeout(resolve, LATENCY_MS, 'ok')) : refusal),
  });
  const task = defineTask({
    name: 'rate-limit',
    model: 'openai-compatible/simulated',
    baseUrl: server.url,
    prompt: 'Row {{row}}',
    schema: z.object({ label: z.string() }),
    maxOutage: '30s',
  });
  try {
    const startedAt = server.waitForCalls(1).then(() => performance.now());
    await Promise.all(Array.from({ length: rows }, (_, row) => run(task, { row })));
    const seconds = (performance.now() - (await startedAt)) / 1000;
    const refused = server.calls.filter(({ status }) => status === 429).length;
    const [used, wasted] = [rows / seconds / PER_SECOND, refused / server.calls.length];
    if (used < 0.85 || wasted >= 0.05) process.exitCode = 1;
    return { limit: limit.name, retryAfter, 'share of the limit': percent(used), refused: percent(wasted) };
  } finally {
    await server.close();
  }
}

function percent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

const results = [];
for (const limit of [tokenBucket, fixedWindow])
  for (const retryAfter of [false, true]) results.push(await measure(limit, retryAfter));
console.table(results);
