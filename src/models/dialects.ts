import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import { ANTHROPIC_SCHEMAS, GOOGLE_SCHEMAS, OPENAI_SCHEMAS, type SchemaRules } from './native-schema.js';

/** How a family of providers must be asked. */
export interface Dialect {
  /** What its structured output takes. Without rules the schema is sent as it is. */
  schemaRules?: SchemaRules;
  /** It may ignore a native schema, or enforce one without showing it to the model, so the prompt has it too. */
  schemaUncertain?: boolean;
  /** The model can still call tools while a native schema is in force. */
  schemaBesideTools?: boolean;
  /** Options that the task's own `providerOptions` override. */
  defaults?: SharedV3ProviderOptions;
  /** The options that make a message with this text the end of a cached prefix, where caching must be asked for. */
  cacheMark?(text: string): SharedV3ProviderOptions;
}

const EPHEMERAL = { type: 'ephemeral' };

export const OPENAI: Dialect = {
  schemaRules: OPENAI_SCHEMAS,
  schemaBesideTools: true,
  // With `store`, earlier turns go as ids, which fail once OpenAI has let go of them.
  defaults: { openai: { store: false } },
};

export const OPENAI_CHAT: Dialect = { schemaRules: OPENAI_SCHEMAS, schemaBesideTools: true };

export const ANTHROPIC: Dialect = {
  schemaRules: ANTHROPIC_SCHEMAS,
  schemaBesideTools: true,
  cacheMark: () => ({ anthropic: { cacheControl: EPHEMERAL } }),
};

export const GOOGLE: Dialect = { schemaRules: GOOGLE_SCHEMAS };

/** Any other server. Strict mode would refuse a schema that was not reduced for it. */
export const GENERIC: Dialect = { schemaUncertain: true, defaults: { openaiCompatible: { strictJsonSchema: false } } };

export const CLAUDE_ON_OPENROUTER: Dialect = {
  ...GENERIC,
  cacheMark: (text) => ({ openaiCompatible: { content: [{ type: 'text', text, cache_control: EPHEMERAL }] } }),
};

export const SIMULATION: Dialect = { schemaBesideTools: true };
