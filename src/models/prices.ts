import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelPrice, PriceCalculation } from '@pydantic/genai-prices';
import type { Prices, Usage } from '../core/conversation.js';
import { mostTokens } from './tokens.js';

/** Both in dollars. */
export interface PriceList {
  cost(usage: Usage): number;
  worstCase(call: LanguageModelV3CallOptions, outputLimit: number): number;
}

/** Prices can rise with the size of the input, and some change with the hour. */
interface Tariff {
  now(inputTokens: number): Prices;
  /** Every price that a call which starts now could be billed at. */
  possible(inputTokens: number): Prices[];
  contextWindow?: number;
}

const MILLION = 1_000_000;
const LOOK_UP_EVERY_MS = 60_000;

/** The stated prices, or else the offline table's for this provider's model. Undefined when neither has any. */
export async function priceList(
  stated: Prices | undefined,
  provider: string | undefined,
  model: string,
): Promise<PriceList | undefined> {
  const tariff: Tariff | undefined = stated
    ? { now: () => stated, possible: () => [stated] }
    : await tableTariff(provider, model);
  if (!tariff) return undefined;
  return {
    cost: (usage) => costOf(usage, tariff.now(usage.inputTokens)),
    worstCase(call, outputLimit) {
      const most = mostTokens(call, outputLimit, model, tariff.contextWindow);
      const costs = tariff
        .possible(most.input)
        .map(
          ({ input, output, cachedInput = 0, cacheWrite = 0 }) =>
            most.input * Math.max(input, cachedInput, cacheWrite) + most.output * output,
        );
      return Math.max(...costs) / MILLION;
    },
  };
}

function costOf(usage: Usage, { input, output, cachedInput = input, cacheWrite = input }: Prices): number {
  const { inputTokens, outputTokens, cachedInputTokens, cacheWriteTokens } = usage;
  const fresh = Math.max(0, inputTokens - cachedInputTokens - cacheWriteTokens);
  return (
    (fresh * input + cachedInputTokens * cachedInput + cacheWriteTokens * cacheWrite + outputTokens * output) / MILLION
  );
}

async function tableTariff(providerId: string | undefined, model: string): Promise<Tariff | undefined> {
  if (!providerId) return undefined;
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  // The table matches providers loosely, and would take a self-hosted `openai-compatible` for OpenAI.
  if (findProvider({ providerId })?.id !== providerId) return undefined;
  const first = calcPrice({}, model, { providerId });
  if (!first || (first.model_price.input_mtok === undefined && !model.endsWith(':free'))) return undefined;

  let entry: PriceCalculation = first;
  let lookedUpAt = Date.now();
  const now = (inputTokens: number): Prices => {
    if (Date.now() - lookedUpAt > LOOK_UP_EVERY_MS) {
      entry = calcPrice({}, model, { providerId }) ?? entry;
      lookedUpAt = Date.now();
    }
    return pricesAt(entry.model_price, inputTokens);
  };
  const conditional = Array.isArray(first.model.prices) ? first.model.prices : [];
  const byHour = conditional.some(({ constraint }) => constraint?.type === 'time_of_date') ? conditional : [];
  return {
    now,
    possible: (inputTokens) => [now(inputTokens), ...byHour.map(({ prices }) => pricesAt(prices, inputTokens))],
    contextWindow: first.model.context_window,
  };
}

/** Once the input passes the start of a tier, the whole call is billed at that tier. */
function pricesAt(table: ModelPrice, inputTokens: number): Prices {
  const rate = (key: string): number | undefined => {
    const price = table[key];
    if (typeof price !== 'object') return price;
    return price.tiers.findLast(({ start }) => inputTokens > start)?.price ?? price.base;
  };
  return {
    input: rate('input_mtok') ?? 0,
    output: rate('output_mtok') ?? 0,
    cachedInput: rate('cache_read_mtok'),
    cacheWrite: rate('cache_write_mtok'),
  };
}
