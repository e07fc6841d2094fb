import type { LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { type ModelReply, type ReplyPart, textOf } from '../../core/conversation.js';
import { parseJson, valueAt } from '../../core/json.js';
import { sumBy } from '../../core/lists.js';
import { clip } from '../../core/text.js';
import { isWindowSize } from './input-meter.js';
import { runawayStart } from './runaway.js';
import { serverOf } from './server.js';

type Ending = Pick<ModelReply, 'finish' | 'cause' | 'detail'>;

/** Providers' own finish reasons that the AI SDK's common ones blur. */
const RAW_FINISHES: [RegExp, ModelReply['finish']][] = [
  [/^(language|image_.*)$/i, 'declined'],
  [/^(pause_turn|abort|insufficient_system_resource)$/i, 'cut_off'],
  [
    /^(schema_enforcement_failed|malformed_.*|unexpected_tool_call|too_many_tool_calls|missing_thought.*|other)$/i,
    'malformed',
  ],
];
const WINDOW_FULL = /^(model_context_window_exceeded|model_length)$/i;
const NO_ROOM = overflow('it left no room for the whole answer');
const COMMON_WINDOW = 2048;
/** Fewer characters of white space than this may be only the gap before a second answer. */
const MIN_TRAILING_BLANK = 8;

/** Whether a response that looks like a success says that generation broke down, or that it never began. */
export function isFailure({ finishReason, response, content }: LanguageModelV3GenerateResult): boolean {
  if (finishReason.raw === 'error' || valueAt(response?.body, ['choices', 0, 'error'])) return true;
  const silent = content.every((part) => part.type !== 'tool-call' && !('text' in part && part.text));
  return silent && finishReason.unified === 'other' && !finishReason.raw;
}

/** Why a reply ended. */
export function endingOf(
  result: LanguageModelV3GenerateResult,
  { parts, usage }: Pick<ModelReply, 'parts' | 'usage'>,
  outputLimit: number,
): Ending {
  const { unified } = result.finishReason;
  const raw = result.finishReason.raw ?? '';
  const detail = raw || unified;
  if (unified === 'content-filter') return { finish: 'declined', detail: clip(textOf(parts).trim(), 300) || detail };
  if (WINDOW_FULL.test(raw)) return NO_ROOM;
  const finish = RAW_FINISHES.find(([pattern]) => pattern.test(raw))?.[1];
  if (finish) return { finish, detail };
  if (unified === 'error') return { finish: 'malformed', detail };
  if (unified !== 'length') return { finish: 'done' };

  // A self-hosted server gives the same reason when it is the window, and not the limit, that is full.
  const total = usage.inputTokens + usage.outputTokens;
  const atWindow = isWindowSize(total) && (total >= COMMON_WINDOW || serverOf(result) !== undefined);
  const crowdedOut = atWindow && usage.outputTokens < Math.min(outputLimit, usage.inputTokens);
  return runawayEnding(parts, outputLimit) ?? (crowdedOut ? NO_ROOM : { finish: 'cut_off', detail });
}

export function overflow(why: string): Ending {
  const detail = `The input is too long for the model's context window: ${why}.`;
  return { finish: 'declined', cause: 'context_overflow', detail };
}

/** The ending of a reply that reached the output limit by repeating itself, so that a higher limit would not help. */
function runawayEnding(parts: readonly ReplyPart[], outputLimit: number): Ending | undefined {
  const last = parts.at(-1);
  const written = last ? writtenIn(last) : '';
  // A whole value with nothing but white space after it was finished; the model only failed to stop.
  const trailsOff = written.length - written.trimEnd().length >= MIN_TRAILING_BLANK;
  if (trailsOff && last?.type !== 'reasoning' && parseJson(written) !== undefined) return { finish: 'done' };
  const start = runawayStart(written, outputLimit);
  if (start === undefined) return undefined;
  const isBlank = written.slice(start).trim() === '';
  const detail = `The model ${isBlank ? 'wrote white space' : 'repeated itself'} until it reached the output limit.`;
  return { finish: 'malformed', cause: 'runaway', detail };
}

function writtenIn(part: ReplyPart): string {
  return part.type === 'tool_call' ? part.arguments : part.text;
}

/** Whether most of what a reply spent went on reasoning, be that counted or shown. */
export function mostlyReasoning({ parts, usage }: Pick<ModelReply, 'parts' | 'usage'>): boolean {
  const balance = sumBy(parts, (part) => (part.type === 'reasoning' ? 1 : -1) * writtenIn(part).length);
  const thinksAloud = /^\s*<think>(?!.*<\/think>)/s.test(textOf(parts));
  return usage.reasoningTokens > usage.outputTokens / 2 || balance > 0 || thinksAloud;
}
