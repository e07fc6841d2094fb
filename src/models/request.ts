import type { JSONSchema7, LanguageModelV3CallOptions, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { Adaptation, ModelRequest } from '../core/conversation.js';
import type { JsonSchema } from '../core/json.js';
import { SIMULATION } from './dialects.js';
import { asArguments, type NativeSchema, nativeSchemaOf } from './native-schema.js';
import { type Connection, SIMULATED } from './providers.js';
import { systemPrompt } from './system-prompt.js';
import { turnsOf } from './turns.js';

/** Something that a request is better with, and can do without where the provider refuses it. */
export type Feature = 'native_schema' | 'forced_tool' | 'reasoning';

export interface Addressee extends Connection {
  id: string;
  structuredOutput: boolean | undefined;
  /** What this provider has been seen to refuse. */
  refused: Set<Feature>;
}

export interface PlannedCall {
  call: LanguageModelV3CallOptions;
  system: string;
  nativeSchema?: JsonSchema;
  adapted?: Adaptation;
  uses: Record<Feature, boolean>;
}

/** Puts a request into the form that its provider takes. */
export function planCall(to: Addressee, request: ModelRequest): PlannedCall {
  const { dialect } = to;
  const textSchema = request.requiredTool ? undefined : request.schema;
  const native = textSchema && nativeFor(to, textSchema, Boolean(request.tools?.length));
  const promptSchema = native && !dialect.schemaUncertain ? undefined : textSchema;
  const system = systemPrompt(request.instructions, promptSchema, request.requiredTool);
  const { adapted = native?.adapted, ...tooling } = toolsFor(to, request);

  const turns = turnsOf(request.messages, {
    model: to.id,
    reasoning: !request.trimmed && !to.refused.has('reasoning'),
    taggedFiles: to.sdk.specificationVersion !== 'v3',
  });
  const call: LanguageModelV3CallOptions = {
    // Tools and the system prompt are the same for every item, so the cached prefix ends here.
    prompt: system
      ? [{ role: 'system', content: system, providerOptions: dialect.cacheMark?.(system) }, ...turns]
      : turns,
    maxOutputTokens: request.maxOutputTokens,
    temperature: request.temperature,
    providerOptions: optionsFor(to, request),
    ...(native && { responseFormat: { type: 'json', name: 'answer', schema: native.schema as JSONSchema7 } }),
    ...tooling,
  };
  const uses = {
    native_schema: native !== undefined,
    forced_tool: tooling.toolChoice !== undefined,
    reasoning: turns.some(
      ({ role, content }) =>
        role === 'assistant' && content.some((part) => part.type === 'reasoning' || part.providerOptions),
    ),
  };
  return { call, system, nativeSchema: native?.schema, adapted, uses };
}

function nativeFor(to: Addressee, schema: JsonSchema, withTools: boolean): NativeSchema | undefined {
  const { schemaRules, schemaBesideTools } = to.dialect;
  const wanted = to.structuredOutput ?? (!to.refused.has('native_schema') && (!withTools || schemaBesideTools));
  if (!wanted) return undefined;
  const native = schemaRules ? nativeSchemaOf(schema, schemaRules) : { schema };
  return native ?? (to.structuredOutput ? { schema } : undefined);
}

type Tooling = Pick<LanguageModelV3CallOptions, 'tools' | 'toolChoice'> & { adapted?: Adaptation };

function toolsFor(to: Addressee, { tools = [], requiredTool }: ModelRequest): Tooling {
  if (tools.length === 0) return {};
  const tooling: Tooling = {};
  tooling.tools = tools.map(({ name, description, schema }) => {
    const input = name === requiredTool && to.dialect !== SIMULATION ? asArguments(schema) : { schema };
    if (input.adapted) tooling.adapted = input.adapted;
    // OpenAI's Responses API makes a tool strict unless told not to, and with that every optional argument required.
    const strict = to.dialect.schemaRules?.allRequired ? false : undefined;
    return { type: 'function', name, description, inputSchema: input.schema as JSONSchema7, strict };
  });
  if (requiredTool && !to.refused.has('forced_tool'))
    tooling.toolChoice = tools.length === 1 ? { type: 'tool', toolName: requiredTool } : { type: 'required' };
  return tooling;
}

function optionsFor({ dialect }: Addressee, { providerOptions = {}, origin }: ModelRequest): SharedV3ProviderOptions {
  const options: SharedV3ProviderOptions = { ...providerOptions };
  for (const [name, defaults] of Object.entries(dialect.defaults ?? {}))
    options[name] = { ...defaults, ...options[name] };
  if (dialect === SIMULATION && origin) options[SIMULATED] = origin;
  return options;
}
