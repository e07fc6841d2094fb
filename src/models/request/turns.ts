import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import {
  type Message,
  type PromptPart,
  type ReplyPart,
  type ToolResult,
  textOf,
  toolCallsOf,
} from '../../core/conversation.js';
import { isRecord, type Json, type JsonObject, parseJson, valueAt } from '../../core/json.js';
import { clip } from '../../core/text.js';
import { runawayStart } from '../reply/runaway.js';

type SdkMessage<Role> = Extract<LanguageModelV3Message, { role: Role }>;
type Assistant = Extract<Message, { role: 'assistant' }>;
type ToolCall = Extract<ReplyPart, { type: 'tool_call' }>;

/** Characters of one earlier answer that are sent back. A runaway reply must not crowd out the task. */
const MAX_ECHO = 8000;

export interface TurnOptions {
  /** The id of the model that the turns are for. */
  model: string;
  /** Whether signed reasoning may go back, provided that the conversation is as the model left it. */
  reasoning: boolean;
  /** The request has no tools, so earlier calls go back as the text of their arguments. */
  callsAsText: boolean;
  /** AI SDK 7 wants a file's bytes tagged. */
  taggedFiles: boolean;
}

/**
 * The conversation in a form that every provider takes: it starts and ends on the user's side, no turn is empty, and
 * each tool call has a unique id, an object as its arguments, and one result straight after it.
 */
export function turnsOf(messages: readonly Message[], options: TurnOptions): LanguageModelV3Message[] {
  // A signature covers all that came before it, so one altered turn voids the reasoning in every turn.
  const signed =
    options.reasoning && messages.every((each) => each.role !== 'assistant' || isIntact(each, options.model));
  const turns: LanguageModelV3Message[] = [];
  const usedIds = new Set<string>();

  const say = (parts: readonly PromptPart[]): void => {
    const last = turns.at(-1);
    const turn: SdkMessage<'user'> = last?.role === 'user' ? last : { role: 'user', content: [] };
    for (const part of parts) addPart(turn, part, options);
    if (turn !== last && turn.content.length > 0) turns.push(turn);
  };
  const endWithUser = (): void => {
    const last = turns.at(-1);
    if (!last || last.role === 'assistant') say([{ type: 'text', text: last ? 'Go on.' : '(no input)' }]);
  };
  const idFor = (call: ToolCall, own: boolean): string => {
    let id = own ? call.id : '';
    // Nine letters and digits is the one form of id that every provider takes.
    for (let next = usedIds.size; !id || usedIds.has(id); next++) id = `call${String(next).padStart(5, '0')}`;
    usedIds.add(id);
    return id;
  };

  for (const exchange of exchangesOf(options.callsAsText ? messages.map(withoutCalls) : messages)) {
    const { answer, results } = exchange;
    if (answer) {
      endWithUser();
      const ids = new Map(toolCallsOf(answer.parts).map((call) => [call, idFor(call, answer.model === options.model)]));
      turns.push(assistantTurn(answer, ids, signed));
      const content = [...ids].map(([call, id]) => resultPart(call, id, take(results, call.id)));
      if (content.length > 0) turns.push({ role: 'tool', content });
    }
    say([...results.map(({ text }) => ({ type: 'text' as const, text })), ...exchange.said]);
  }
  endWithUser();
  return turns;
}

/** A model's turn and all that was sent in return. The first has only the opening prompt. */
interface Exchange {
  answer?: Assistant;
  results: ToolResult[];
  said: PromptPart[];
}

function exchangesOf(messages: readonly Message[]): Exchange[] {
  let current: Exchange = { results: [], said: [] };
  const exchanges = [current];
  for (const message of messages) {
    if (message.role === 'user') current.said.push(...message.parts);
    else if (message.role === 'tool') current.results.push(...message.results);
    else {
      current = { answer: message, results: [], said: [] };
      exchanges.push(current);
    }
  }
  return exchanges;
}

function withoutCalls(message: Message): Message {
  if (message.role !== 'assistant') return message;
  const parts = message.parts.map(
    (part): ReplyPart => (part.type === 'tool_call' ? { type: 'text', text: part.arguments } : part),
  );
  return { ...message, parts };
}

function take(results: ToolResult[], id: string): ToolResult | undefined {
  const at = results.findIndex((result) => result.id === id);
  return at < 0 ? undefined : results.splice(at, 1)[0];
}

function addPart({ content }: SdkMessage<'user'>, part: PromptPart, options: TurnOptions): void {
  const last = content.at(-1);
  if (part.type === 'file') {
    const data = options.taggedFiles ? ({ type: 'data', data: part.data } as never) : part.data;
    content.push({ type: 'file', mediaType: part.mediaType, filename: part.name, data });
  } else if (!part.text.trim()) return;
  // Some servers take a plain string only, which is what a single text part becomes.
  else if (last?.type === 'text') last.text += `\n\n${part.text}`;
  else content.push({ type: 'text', text: part.text });
}

function isIntact({ model, parts }: Assistant, recipient: string): boolean {
  const text = textOf(parts);
  const isWhole = echoOf(text, MAX_ECHO) === text && toolCallsOf(parts).every(objectArguments);
  return model === recipient && parts.some(isTextOrToolCall) && isWhole;
}

/** A loop is not sent back, as a model that reads one goes on with it. */
function echoOf(text: string, room: number): string {
  return clip(text.slice(0, runawayStart(text)), room);
}

function isTextOrToolCall(part: ReplyPart): boolean {
  return part.type === 'tool_call' || (part.type === 'text' && part.text.trim() !== '');
}

function assistantTurn({ parts }: Assistant, ids: Map<ToolCall, string>, signed: boolean): SdkMessage<'assistant'> {
  const content: SdkMessage<'assistant'>['content'] = [];
  let room = MAX_ECHO;
  for (const part of parts) {
    const kept = signed && part.metadata ? { providerOptions: optionsFrom(part.metadata) } : {};
    if (part.type === 'tool_call') {
      const input = objectArguments(part) ?? { invalid_arguments: echoOf(part.arguments, MAX_ECHO) };
      content.push({ type: 'tool-call', toolCallId: ids.get(part) ?? part.id, toolName: part.name, input, ...kept });
    } else if (part.type === 'reasoning') {
      // Unsigned reasoning is wanted back only while the model is using tools.
      if (signed && (part.metadata || ids.size > 0)) content.push({ type: 'reasoning', text: part.text, ...kept });
    } else if (isTextOrToolCall(part) && room > 0) {
      content.push({ type: 'text', text: echoOf(part.text, room), ...kept });
      room -= part.text.length;
    }
  }
  const details = parts.map(({ metadata }) => valueAt(metadata, ['amends', 'reasoningDetails'])).find(Boolean);
  return {
    role: 'assistant',
    content: content.length > 0 ? content : [{ type: 'text', text: '(no answer)' }],
    ...(signed && details ? { providerOptions: { openaiCompatible: { reasoning_details: details as Json } } } : {}),
  };
}

/** The compatible package files Gemini's signature under the provider's name, but looks for it only under `google`. */
function optionsFrom(metadata: JsonObject): SharedV3ProviderOptions {
  const { openaiCompatible, openrouter, ollama, ...others } = metadata;
  const google = openaiCompatible ?? openrouter ?? ollama;
  return (valueAt(google, ['thoughtSignature']) ? { ...others, google } : metadata) as SharedV3ProviderOptions;
}

function objectArguments(call: ToolCall): Record<string, unknown> | undefined {
  const input = parseJson(call.arguments.trim() || '{}');
  return isRecord(input) ? input : undefined;
}

function resultPart(call: ToolCall, id: string, result: ToolResult | undefined): SdkMessage<'tool'>['content'][number] {
  const { text, isError } = result ?? { text: 'This call was not accepted.', isError: true };
  const output = { type: isError ? 'error-text' : 'text', value: text.trim() ? text : '(no output)' } as const;
  return { type: 'tool-result', toolCallId: id, toolName: call.name, output };
}
