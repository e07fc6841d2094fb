import { type ModelReply, NO_USAGE } from '../../core/conversation.js';
import type { ProviderFault } from '../../core/fault.js';
import { isRecord } from '../../core/json.js';
import { errorResponseOf } from '../faults/error-response.js';
import { scrub } from '../faults/secrets.js';

/** Some providers report a bad answer as an error. It is an attempt all the same, and gets feedback. */
export function discardedReply(
  model: string,
  { code, message }: ProviderFault,
  error: unknown,
  secrets: string[],
): ModelReply | undefined {
  if (code !== 'malformed_output' && code !== 'cut_off') return undefined;
  const text = isRecord(error) && errorResponseOf(error)?.discarded;
  const parts = text ? [{ type: 'text' as const, text: scrub(text, secrets) }] : [];
  const finish = code === 'cut_off' ? code : 'malformed';
  return { model, parts, finish, detail: message, usage: NO_USAGE, costUsd: null };
}
