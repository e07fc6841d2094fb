import { type ModelReply, type ReplyPart, textOf, toolCallsOf } from '../core/conversation.js';
import { parseJson } from '../core/json.js';
import type { Issue } from '../core/verdict.js';

/** The parts to read an answer from and the repair that this is, or else an issue that says where the answer was. */
export type Misplaced = { parts: ReplyPart[]; repair: string } | { issue: Issue };

/** A call as a model writes it when the server has no parser for the model's template. */
const WRITTEN_CALL = /^\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*(\{.*\})\s*\}$/s;

/**
 * Looks for the answer of a reply that has none where it was asked for: in its text or, given a `tool`, in a call.
 * Servers misfile answers when their parser does not suit the model.
 */
export function misplacedAnswer(
  { parts, finish }: Pick<ModelReply, 'parts' | 'finish'>,
  tool: string | undefined,
): Misplaced | undefined {
  const text = textOf(parts).trim();
  const [call, ...moreCalls] = toolCallsOf(parts);
  if (finish !== 'done' || (tool === undefined ? text !== '' : call !== undefined)) return undefined;

  const read = (answer: string, place: string): Misplaced => ({
    parts: [
      tool === undefined
        ? { type: 'text', text: answer }
        : { type: 'tool_call', id: '', name: tool, arguments: answer },
    ],
    repair: `read the answer from ${place}`,
  });
  const point = (where: string): Misplaced => {
    const [rule, lead, feedback] =
      tool === undefined
        ? ['no_json', 'The reply has no text', 'Give the answer as the text of your reply: one JSON value.']
        : ['no_tool_call', 'The reply calls no tool', `Call "${tool}" once, with the answer as its arguments.`];
    return { issue: { rule, path: [], message: `${lead}. ${where}`, feedback } };
  };

  if (call) return moreCalls.length === 0 ? read(call.arguments, 'a tool call') : point('It has several tool calls.');
  const reasoning = unwrapped(parts.map((part) => (part.type === 'reasoning' ? part.text : '')).join(''));
  const [, name, input = ''] = WRITTEN_CALL.exec(unwrapped(text) || reasoning) ?? [];
  if (tool !== undefined && name === tool && parseJson(input)) return read(input, 'a call that was written as text');
  if (text) return text.includes('{') ? point('Its answer is in its text instead.') : undefined;
  // JSON amid other thoughts may be a draft, so only reasoning that is nothing else is read.
  if (parseJson(reasoning) instanceof Object) return read(reasoning, 'the reasoning');
  return reasoning ? point('All that the model wrote is in its reasoning.') : undefined;
}

function unwrapped(text: string): string {
  return text
    .trim()
    .replace(/^(<tool_call>|```\w*)|(<\/tool_call>|```)$/g, '')
    .trim();
}
