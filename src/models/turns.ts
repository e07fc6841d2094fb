import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { type Message, type PromptPart, type ReplyPart, type ToolResult, toolCallsOf } from '../core/conversation.js';
import { isRecord } from '../core/json.js';
import { clip } from '../core/text.js';

type Turn<Role> = Extract<LanguageModelV3Message, { role: Role }>;
type Assistant = Extract<Message, { role: 'assistant' }>;
type ToolCall = Extract<ReplyPart, { type: 'tool_call' }>;

/** Characters of one earlier answer that are sent back. A runaway reply must not crowd out the task. */
const MAX_ECHO = 8000;

export interface Reader {
  /** The id of the model that the turns are for. */
  model: string;
  /** Whether signed reasoning may go back, provided that the conversation is as the model left it. */
  reasoning: boolean;
  /** AI SDK 7 wants a file's bytes tagged. */
  taggedFiles: boolean;
}

/**
 * The conversation in a form that every provider takes: it starts and ends on the user's side, no turn is empty, and
 * each tool call has a unique id, an object as its arguments, and one result straight after it.
 */
export function turnsOf(messages: readonly Message[], reader: Reader): LanguageModelV3Message[] {
  // A signature covers all that came before it, so one altered turn voids the reasoning in every turn.
  const signed =
    reader.reasoning && messages.every((each) => each.role !== 'assistant' || isIntact(each, reader.model));
  const turns: LanguageModelV3Message[] = [];
  const usedIds = new Set<string>();

  const say = (parts: readonly PromptPart[]): void => {
    const last = turns.at(-1);
    const turn: Turn<'user'> = last?.role === 'user' ? last : { role: 'user', content: [] };
    for (const part of parts) addPart(turn, part, reader);
    if (turn !== last && turn.content.length > 0) turns.push(turn);
  };
  const yieldToModel = (): void => {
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

  for (const exchange of exchangesOf(messages)) {
    const { answer, results } = exchange;
    if (answer) {
      yieldToModel();
      const ids = new Map(toolCallsOf(answer.parts).map((call) => [call, idFor(call, answer.model === reader.model)]));
      turns.push(assistantTurn(answer, ids, signed));
      const content = [...ids].map(([call, id]) => resultPart(call, id, take(results, call.id)));
      if (content.length > 0) turns.push({ role: 'tool', content });
    }
    say([...results.map(({ text }) => ({ type: 'text' as const, text })), ...exchange.said]);
  }
  yieldToModel();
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

function take(results: ToolResult[], id: string): ToolResult | undefined {
  const at = results.findIndex((result) => result.id === id);
  return at < 0 ? undefined : results.splice(at, 1)[0];
}

function addPart({ content }: Turn<'user'>, part: PromptPart, reader: Reader): void {
  const last = content.at(-1);
  if (part.type === 'file') {
    const data = reader.taggedFiles ? ({ type: 'data', data: part.data } as never) : part.data;
    content.push({ type: 'file', mediaType: part.mediaType, filename: part.name, data });
  } else if (!part.text.trim()) return;
  // Some servers take a plain string only, which is what a lone text part becomes.
  else if (last?.type === 'text') last.text += `\n\n${part.text}`;
  else content.push({ type: 'text', text: part.text });
}

function isIntact({ model, parts }: Assistant, reader: string): boolean {
  const spoken = parts.filter(isSpoken);
  const echoed = spoken.reduce((sum, part) => sum + (part.type === 'text' ? part.text.length : 0), 0);
  return model === reader && spoken.length > 0 && echoed <= MAX_ECHO && toolCallsOf(parts).every(objectArguments);
}

function isSpoken(part: ReplyPart): boolean {
  return part.type === 'tool_call' || (part.type === 'text' && part.text.trim() !== '');
}

function assistantTurn({ parts }: Assistant, ids: Map<ToolCall, string>, signed: boolean): Turn<'assistant'> {
  const content: Turn<'assistant'>['content'] = [];
  let room = MAX_ECHO;
  for (const part of parts) {
    const kept = signed && part.metadata ? { providerOptions: part.metadata as SharedV3ProviderOptions } : {};
    if (part.type === 'tool_call') {
      const input = objectArguments(part) ?? { invalid_arguments: clip(part.arguments, MAX_ECHO) };
      content.push({ type: 'tool-call', toolCallId: ids.get(part) ?? part.id, toolName: part.name, input, ...kept });
    } else if (part.type === 'reasoning') {
      // Unsigned reasoning is wanted back only while the model is using tools.
      if (signed && (part.metadata || ids.size > 0)) content.push({ type: 'reasoning', text: part.text, ...kept });
    } else if (isSpoken(part) && room > 0) {
      content.push({ type: 'text', text: clip(part.text, room), ...kept });
      room -= part.text.length;
    }
  }
  return { role: 'assistant', content: content.length > 0 ? content : [{ type: 'text', text: '(no answer)' }] };
}

function objectArguments(call: ToolCall): Record<string, unknown> | undefined {
  try {
    const input: unknown = JSON.parse(call.arguments.trim() || '{}');
    return isRecord(input) ? input : undefined;
  } catch {
    return undefined;
  }
}

function resultPart(call: ToolCall, id: string, result: ToolResult | undefined): Turn<'tool'>['content'][number] {
  const { text, isError } = result ?? { text: 'This call was not accepted.', isError: true };
  const output = { type: isError ? 'error-text' : 'text', value: text.trim() ? text : '(no output)' } as const;
  return { type: 'tool-result', toolCallId: id, toolName: call.name, output };
}
