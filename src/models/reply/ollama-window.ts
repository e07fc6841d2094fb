// Ollama makes an input fit its window and answers as if nothing had happened. Its OpenAI route cannot be told not to,
// so the server is asked afterwards what it did.
import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { isRecord, parseJson, valueAt } from '../../core/json.js';
import { count } from '../../core/text.js';
import type { Connection } from '../providers/connection.js';
import { SMALLEST_WINDOW } from './input-meter.js';

export interface Fit {
  /** In tokens. */
  window: number;
  /** What was left out of the input, in words. */
  cut?: string;
}

/** Nothing if the server does not say, or the call fits any window. */
export async function fitInOllama(
  connection: Connection,
  call: LanguageModelV3CallOptions,
  { usage, request }: LanguageModelV3GenerateResult,
): Promise<Fit | undefined> {
  const turns = call.prompt.filter(({ role }) => role !== 'system');
  const used = (usage.inputTokens.total ?? 0) + (usage.outputTokens.total ?? 0);
  if (turns.length === 1 && used <= SMALLEST_WINDOW) return undefined;
  const window = await windowOf(connection);
  if (window === undefined) return undefined;
  const remedy = `Ollama's window is ${count(window, 'token')}, which OLLAMA_CONTEXT_LENGTH raises`;
  // It cuts a long message down to the window, and forgets the start of the input once the answer needs the room.
  if (used > window) return { window, cut: `the server cut it to make room for the answer. ${remedy}` };

  // From a conversation it drops whole messages, the oldest first, which may leave a count of any size.
  const mayOverflow = turns.length > 1 && Buffer.byteLength(JSON.stringify([call.prompt, call.tools])) > window;
  const seen = mayOverflow ? await renderedPrompt(connection, request?.body) : undefined;
  const oldest = [turns[0]?.content ?? []].flat();
  const isLost = (part: (typeof oldest)[number]): boolean =>
    typeof part === 'object' && part.type === 'text' && seen?.includes(part.text.trim()) === false;
  return oldest.some(isLost) ? { window, cut: `the server cut its first messages. ${remedy}` } : { window };
}

/** It is asked each time, since a restart of the server may change it. */
async function windowOf({ lookUp, sdk: { modelId } }: Connection): Promise<number | undefined> {
  const names = [modelId, `${modelId}:latest`].map((name) => name.toLowerCase());
  const loaded = [valueAt(await lookUp?.('../api/ps'), ['models'])].flat();
  const model = loaded.find((each) => names.includes(String(valueAt(each, ['name'])).toLowerCase()));
  return Number(valueAt(model, ['context_length'])) || undefined;
}

/** The text that the model gets of this request. The server makes it without running the model. */
async function renderedPrompt({ lookUp }: Connection, sent: unknown): Promise<string | undefined> {
  const body = typeof sent === 'string' ? parseJson(sent) : sent;
  if (!isRecord(body)) return undefined;
  const response = await lookUp?.('chat/completions', { ...body, max_tokens: 1, _debug_render_only: true });
  const text = valueAt(response, ['_debug_info', 'rendered_template']);
  return typeof text === 'string' ? text : undefined;
}
