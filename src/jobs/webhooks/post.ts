import { createHmac } from 'node:crypto';
import { UsageError } from '../../core/errors.js';
import { httpClient, readBody } from '../../models/providers/http.js';
import type { Webhook } from '../../task/definition.js';
import { webhookSecret } from '../../task/settings.js';

export const POST_TIMEOUT_MS = 15_000;

/** Sends one message, and rejects unless the receiver takes it. A repeat has the same `id`. */
export type Post = (id: string, message: object) => Promise<void>;

/** Posts to a task's webhook, signed as the Standard Webhooks specification says. */
export async function openWebhook(taskName: string, webhook: Webhook): Promise<Post> {
  const secret = webhookSecret(taskName, webhook);
  const signingKey = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  const url = new URL(webhook.url);
  const send = await httpClient(url);

  return async (id, message) => {
    const body = JSON.stringify(message);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac('sha256', signingKey).update(`${id}.${timestamp}.${body}`).digest('base64');
    const response = await send(url.href, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        'webhook-signature': `v1,${signature}`,
      },
      body,
      signal: AbortSignal.timeout(POST_TIMEOUT_MS),
    }).catch(() => undefined);
    await readBody(response?.body ?? null).catch(() => undefined);
    if (response && response.status < 300) return;
    // A webhook's URL is often a secret itself, so no message repeats it.
    throw new UsageError(
      `The webhook of task "${taskName}" ${response ? `answered ${response.status}` : 'did not answer'}.`,
    );
  };
}
