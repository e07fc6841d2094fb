import type { JsonSchema } from '../../core/json.js';

const SCHEMA_LEAD = 'Answer with one JSON value that fits this JSON Schema, and with nothing else:\n';
const TOOL_LEAD = 'Give your final answer by calling this tool: ';

const printed = new WeakMap<JsonSchema, string>();

export function systemPrompt(instructions?: string, schema?: JsonSchema, requiredTool?: string): string {
  return [
    instructions?.trim() && instructions,
    schema && SCHEMA_LEAD + print(schema),
    requiredTool && TOOL_LEAD + requiredTool,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** What a system prompt asks for, read back as a model would. For the simulated model. */
export function askedIn(system: string): { schema?: JsonSchema; requiredTool?: string } {
  const lineAfter = (lead: string): string | undefined => system.split(lead).slice(1).at(-1)?.split('\n')[0];
  const schema = lineAfter(SCHEMA_LEAD);
  return { schema: schema && JSON.parse(schema), requiredTool: lineAfter(TOOL_LEAD) };
}

function print(schema: JsonSchema): string {
  const text = printed.get(schema) ?? JSON.stringify({ ...schema, $schema: undefined });
  printed.set(schema, text);
  return text;
}
