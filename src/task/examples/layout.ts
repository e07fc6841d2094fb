// The first message is the template's fixed opening, the examples, and then the row. The instructions are untouched,
// so all that was the same for every row is still a prefix that a provider can cache.
import type { ModelRequest } from '../../core/conversation.js';
import type { Json } from '../../core/json.js';
import type { ModelTask } from '../definition.js';
import { fixedStartOf } from '../prompt.js';

const BEFORE_EXAMPLES = 'Here are other cases with their right answers.';
const BEFORE_ROW = 'Now give the whole answer for this case only.';

export function exampleBlock(task: ModelTask, prompt: string, answer: Json): string {
  const content = `${splitPrompt(task, prompt).rest.trim()}\nAnswer: ${JSON.stringify(answer)}`;
  return `<example>\n${content.replace(/<(?=\/?example\b)/gi, '&lt;')}\n</example>`;
}

/** `examples` has the nearest first. In the prompt it comes last, next to the row. */
export function withExamples(
  task: ModelTask,
  request: ModelRequest,
  examples: readonly { block: string }[],
): ModelRequest {
  const [first, ...later] = request.messages;
  const [prompt] = first?.role === 'user' ? first.parts : [];
  if (examples.length === 0 || prompt?.type !== 'text') return request;
  const { opening, rest } = splitPrompt(task, prompt.text);
  const blocks = examples.map(({ block }) => block).reverse();
  const text = [opening.trimEnd(), BEFORE_EXAMPLES, ...blocks, BEFORE_ROW, rest].filter(Boolean).join('\n\n');
  return { ...request, messages: [{ role: 'user', parts: [{ type: 'text', text }] }, ...later] };
}

/** The line that leads into the first column, such as "Receipt:", stays with the row. */
function splitPrompt(task: ModelTask, prompt: string): { opening: string; rest: string } {
  const fixed = fixedStartOf(task);
  const length = fixed.slice(0, -1).lastIndexOf('\n') + 1;
  return { opening: prompt.slice(0, length), rest: prompt.slice(length).replace(/^\n/, '') };
}
