import { createHash } from 'node:crypto';
import { type ModelRequest, NO_USAGE } from '../../core/conversation.js';
import { fileOf, type Row } from '../../core/item.js';
import { canonicalJson } from '../../core/json.js';
import type { Reply } from '../../core/reply.js';
import type { Model } from '../../models/model.js';
import { sendsFile } from '../attach.js';
import type { ModelTask } from '../definition.js';

/**
 * Equal for calls that may share one reply. A call's own key says where it stands in its item's work and nothing of
 * the item, so two rows share their first attempts, while a sample, a re-ask or a retry never gets a reply that its
 * item has had already.
 */
export function cacheKeyOf(
  task: ModelTask,
  key: string,
  models: readonly Pick<Model, 'id' | 'address'>[],
  { request, row }: { request: ModelRequest; row: Row },
): string {
  const recipients = [models.map(({ id, address }) => [id, address]), task.baseUrl, task.structuredOutput];
  const file = sendsFile(task, row) ? fileOf(row) : undefined;
  const asked = [key, task.version, recipients, file?.sha256, file?.name];
  // The order of a schema's fields shapes the answer, so the request's keys are not sorted.
  return createHash('sha256').update(canonicalJson(asked)).update(JSON.stringify(request)).digest('base64url');
}

/** The same answer for another item, which pays nothing for it. */
export function reusedReply(reply: Reply): Reply {
  if (reply.kind !== 'model') return reply;
  const { costUsd, wouldCost, ...answer } = reply;
  const uncached = wouldCost?.uncached ?? wouldCost?.direct ?? costUsd;
  return { ...answer, usage: NO_USAGE, costUsd: 0, reused: true, ...(uncached ? { wouldCost: { uncached } } : {}) };
}
