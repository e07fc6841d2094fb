import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { type Path, valueAt } from '../../core/json.js';
import type { Tier } from '../prices.js';

/** Where OpenAI, Google and Anthropic name the tier in a response. */
const TIER_PATHS: Path[] = [['service_tier'], ['usageMetadata', 'serviceTier'], ['usage', 'speed']];
/** Providers' names for the ordinary price. */
const STANDARD = /^(standard|default|auto|on_demand|scale|.*unspecified)$/;

/** The tier that a call asks for, in the options under its provider's name. */
export function askedTier(
  { providerOptions }: Pick<LanguageModelV3CallOptions, 'providerOptions'>,
  name: string,
): Tier {
  const { serviceTier, service_tier: inBody, speed } = providerOptions?.[name] ?? {};
  return tierOf(serviceTier ?? inBody ?? speed) ?? 'standard';
}

/** The tier that served a call, if the response says. A provider may serve another than was asked for. */
export function servedTier({ response }: LanguageModelV3GenerateResult): Tier | undefined {
  return tierOf(
    TIER_PATHS.map((path) => valueAt(response?.body, path)).find(Boolean) ??
      response?.headers?.['x-gemini-service-tier'],
  );
}

function tierOf(name: unknown): Tier | undefined {
  if (typeof name !== 'string') return undefined;
  const tier = name.toLowerCase();
  return STANDARD.test(tier) ? 'standard' : tier;
}
