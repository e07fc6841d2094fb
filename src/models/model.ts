import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelReply, ModelRequest, Prices, Usage } from '../core/conversation.js';
import { UsageError } from '../core/errors.js';
import type { JsonSchema } from '../core/json.js';
import { generate } from './generate.js';
import { priceList } from './prices.js';
import { connect, connectionTo, parseModelName, SIMULATED } from './providers.js';
import { type Feature, planCall } from './request.js';

export { estimateInputTokens } from './tokens.js';

/** A language model of AI SDK 6 or 7, such as `openai('gpt-5-mini')`. */
export interface LanguageModelObject {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
}

/** `provider/model`, `simulated`, or an AI SDK model. */
export type ModelSpec = string | LanguageModelObject;

export interface ModelOptions {
  /** Replaces the provider's own address. A model object keeps the one that it was made with. */
  baseUrl?: string;
  /** They win over the built-in table. */
  prices?: Prices;
  /** How long one call may take. Default: 20 minutes. */
  timeoutMs?: number;
  /** Forces the provider's structured output on or off. Default: on wherever it can express the schema. */
  structuredOutput?: boolean;
  /** Skips the check for an API key, for a model that will be previewed and priced but not called. */
  keyless?: boolean;
  /** Told once of each setting that is not sent. Default: `process.emitWarning`. */
  onWarning?(message: string): void;
}

export interface Model {
  /** Such as `openai/gpt-5-mini` or `simulated`. */
  readonly id: string;
  /** The server's host and port, where they are known. */
  readonly address?: string;
  readonly simulated: boolean;
  /** Whether one call should go ahead of the rest to write the prompt cache. */
  readonly warmsCache: boolean;
  /** One HTTP request, never retried. Rejects with a `ProviderFault`, or the signal's reason. */
  generate(request: ModelRequest, signal?: AbortSignal): Promise<ModelReply>;
  /** Dollars that this request cannot exceed at the stated prices; null if the price is unknown. */
  worstCaseUsd(request: ModelRequest): number | null;
  /** Dollars for a call that used this much; null if the price is unknown. */
  costUsd(usage: Usage): number | null;
  /** The request as it will be sent: the system prompt, and the schema that the provider enforces. */
  preview(request: ModelRequest): { system?: string; nativeSchema?: JsonSchema };
}

const DEFAULT_TIMEOUT_MS = 20 * 60_000;

/** The name under which a model's replies are recorded. Needs no key and does no I/O. */
export function modelId(spec: ModelSpec): string {
  if (typeof spec === 'string') return spec;
  if (typeof spec?.doGenerate !== 'function' || typeof spec.provider !== 'string')
    throw new UsageError(
      `A model is a name such as "openai/gpt-5-mini", or an AI SDK model such as openai('gpt-5-mini').`,
    );
  return spec.provider === SIMULATED ? SIMULATED : `${spec.provider.split('.')[0]}/${spec.modelId}`;
}

/** Checks the name, key and address, and loads the one provider package that the model needs. */
export async function resolveModel(spec: ModelSpec, options: ModelOptions = {}): Promise<Model> {
  const id = modelId(spec);
  const given = spec === SIMULATED ? (await import('./simulated/model.js')).simulated() : spec;
  const connection =
    typeof given === 'string' ? await connect(parseModelName(given), options) : connectionTo(supported(given));
  const prices = await priceList(options.prices, connection.pricedAs, connection.sdk.modelId);
  const target = {
    ...connection,
    id,
    prices,
    structuredOutput: options.structuredOutput,
    timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    refused: new Set<Feature>(),
  };
  return {
    id,
    address: connection.address,
    simulated: id === SIMULATED,
    warmsCache: connection.dialect.cacheMark !== undefined,
    generate: (request, signal) => generate(target, request, signal),
    worstCaseUsd: (request) => prices?.worstCase(planCall(target, request).call) ?? null,
    costUsd: (usage) => prices?.cost(usage) ?? null,
    preview(request) {
      const { system, nativeSchema } = planCall(target, request);
      return { ...(system && { system }), ...(nativeSchema && { nativeSchema }) };
    },
  };
}

/** Version 4 differs from version 3, in what Amends uses, only in how a file is passed. */
function supported(model: LanguageModelObject): LanguageModelV3 {
  if (model.specificationVersion === 'v3' || model.specificationVersion === 'v4') return model as LanguageModelV3;
  throw new UsageError(
    `The model ${modelId(model)} follows AI SDK specification ${model.specificationVersion}. Use a provider package for AI SDK 6 or 7.`,
  );
}
