import { createHmac } from 'node:crypto';
import { UsageError } from '../src/core/errors.js';
import { count } from '../src/core/text.js';
import { countWaiting } from '../src/ledger/reviews.js';
import { httpClient, readBody } from '../src/models/providers/http.js';
import { webhookSecret } from '../src/task/settings.js';
import type { Runtime } from './runtime/runtime.js';

const TIMEOUT_MS = 15_000;

/** Tells the task's webhook that items wait, signed as the Standard Webhooks specification says. */
export async function notify(
  runtime: Runtime,
  jobKey: string,
  { id, arrived, latest }: { id: string; arrived: number; latest: string[] },
): Promise<void> {
  const job = await runtime.job({ job: jobKey });
  const task = job && (await runtime.tasks.current(job));
  const waiting = await countWaiting(runtime.ledger.read, jobKey);
  if (!job || !task?.review?.webhook || waiting === 0) return;

  const text = `${count(waiting, 'item')} of job "${job.name}" ${waiting === 1 ? 'waits' : 'wait'} for review.`;
  const body = JSON.stringify({ type: 'review.waiting', job: job.name, waiting, arrived, latest, text });
  const timestamp = String(Math.floor(Date.now() / 1000));
  const secret = webhookSecret(task) as string;
  const signingKey = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  const signature = createHmac('sha256', signingKey).update(`${id}.${timestamp}.${body}`).digest('base64');

  // A webhook's URL is often a secret itself, so no message repeats it.
  const url = new URL(task.review.webhook.url);
  const response = await (await httpClient(url))(url.href, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${signature}`,
    },
    body,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => undefined);
  await readBody(response?.body ?? null).catch(() => undefined);
  if (!response || response.status >= 300)
    throw new UsageError(
      `The review webhook of job "${job.name}" ${response ? `answered ${response.status}` : 'did not answer'}.`,
    );
}
