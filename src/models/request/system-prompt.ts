import type { JsonSchema } from '../../core/json.js';
import { propertiesOf, requiredOf } from '../../core/json-schema.js';

const SCHEMA_LEAD = 'Answer with one JSON value that fits this JSON Schema, and with nothing else:\n';
const TOOL_LEAD = 'Give your final answer by calling this tool: ';

const printed = new WeakMap<JsonSchema, string>();

/** `schema` may be an outline of one. `enforced` says that the server is given the schema too, and holds the reply to it. */
export function systemPrompt(
  instructions?: string,
  schema?: JsonSchema | string,
  requiredTool?: string,
  enforced = false,
): string {
  return [
    [instructions?.trim() && instructions, typeof schema === 'string' && schema].filter(Boolean).join('\n'),
    typeof schema === 'object' && SCHEMA_LEAD + print(schema),
    typeof schema === 'object' && !enforced && skeletonOf(schema),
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

/**
 * A small model copies the last JSON that it saw, which would otherwise be the schema. Optional fields get no
 * skeleton, since one that showed them would invite made-up values, and one that did not would lose real ones.
 */
function skeletonOf(schema: JsonSchema): string | undefined {
  const keys = Object.keys(propertiesOf(schema));
  if (keys.length === 0 || !keys.every((key) => requiredOf(schema).includes(key))) return undefined;
  return `Reply in exactly this form:\n{${keys.map((key) => `${JSON.stringify(key)}: ...`).join(', ')}}`;
}

function print(schema: JsonSchema): string {
  const text = printed.get(schema) ?? JSON.stringify({ ...schema, $schema: undefined });
  printed.set(schema, text);
  return text;
}
