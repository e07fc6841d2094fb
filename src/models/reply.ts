import type { LanguageModelV3Content, LanguageModelV3GenerateResult, LanguageModelV3Usage } from '@ai-sdk/provider';
import { type ModelReply, type ReplyPart, textOf, type Usage } from '../core/conversation.js';
import { type JsonObject, valueAt } from '../core/json.js';
import { clip } from '../core/text.js';

type Ending = Pick<ModelReply, 'finish' | 'detail'>;

/** Providers' own finish reasons that the AI SDK's common ones blur. */
const RAW_FINISHES: [RegExp, ModelReply['finish']][] = [
  // A higher output limit cannot help when the window is full.
  [/^(model_context_window_exceeded|model_length|language|image_.*)$/i, 'declined'],
  [/^(pause_turn|abort|insufficient_system_resource)$/i, 'cut_off'],
  [
    /^(schema_enforcement_failed|malformed_.*|unexpected_tool_call|too_many_tool_calls|missing_thought.*|other)$/i,
    'malformed',
  ],
];

export function partsOf(content: readonly LanguageModelV3Content[]): ReplyPart[] {
  return content.flatMap((part): ReplyPart[] => {
    // The round trip drops undefined values, so that a reply is the same before and after it is stored.
    const kept = part.providerMetadata && { metadata: JSON.parse(JSON.stringify(part.providerMetadata)) as JsonObject };
    if (part.type === 'text' || part.type === 'reasoning') return [{ type: part.type, text: part.text, ...kept }];
    if (part.type !== 'tool-call' || part.providerExecuted) return [];
    return [{ type: 'tool_call', id: part.toolCallId, name: part.toolName, arguments: part.input ?? '', ...kept }];
  });
}

export function endingOf({ finishReason }: LanguageModelV3GenerateResult, parts: readonly ReplyPart[]): Ending {
  const { unified, raw } = finishReason;
  const detail = raw ?? unified;
  if (unified === 'content-filter') return { finish: 'declined', detail: clip(textOf(parts).trim(), 300) || detail };
  const finish = RAW_FINISHES.find(([pattern]) => pattern.test(raw ?? ''))?.[1];
  if (finish) return { finish, detail };
  if (unified === 'length') return { finish: 'cut_off', detail };
  return unified === 'error' ? { finish: 'malformed', detail } : { finish: 'done' };
}

/** Undefined when the provider did not say. */
export function usageOf({ inputTokens, outputTokens, raw }: LanguageModelV3Usage): Usage | undefined {
  if (!inputTokens.total && !outputTokens.total) return undefined;
  return {
    inputTokens: whole(inputTokens.total),
    outputTokens: whole(outputTokens.total),
    cachedInputTokens: whole(inputTokens.cacheRead),
    cacheWriteTokens: whole(inputTokens.cacheWrite ?? valueAt(raw, ['prompt_tokens_details', 'cache_write_tokens'])),
    reasoningTokens: whole(outputTokens.reasoning),
  };
}

/** Some gateways estimate their counts. One that the ledger's columns refused would keep a paid reply out of it. */
function whole(tokens: unknown): number {
  return Math.min(Math.max(0, Math.round(Number(tokens)) || 0), 2 ** 31 - 1);
}
