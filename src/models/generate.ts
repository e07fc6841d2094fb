import type { LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { type ModelReply, type ModelRequest, NO_USAGE, type ReplyPart } from '../core/conversation.js';
import { ProviderFault } from '../core/fault.js';
import { valueAt } from '../core/json.js';
import { messageOf } from '../core/text.js';
import { MAX_TIMER_MS, onAbort, unlessAborted } from '../resilience/wait.js';
import { classify } from './classify.js';
import type { PriceList } from './prices.js';
import { endingOf, partsOf, usageOf } from './reply.js';
import { type Addressee, type Feature, type PlannedCall, planCall } from './request.js';
import { scrub } from './secrets.js';

export interface Target extends Addressee {
  prices: PriceList | undefined;
  timeoutMs: number;
}

/** Makes one call, and turns whatever comes of it into a reply or a `ProviderFault`. */
export async function generate(target: Target, request: ModelRequest, signal?: AbortSignal): Promise<ModelReply> {
  signal?.throwIfAborted();
  const planned = planCall(target, request);
  try {
    return replyOf(target, planned, await send(target, planned, signal));
  } catch (error) {
    signal?.throwIfAborted();
    const secrets = await target.secrets();
    const fault =
      classify(error, secrets) ??
      new ProviderFault(`The model could not be called: ${scrub(messageOf(error), secrets)}`, {
        scope: 'job',
        code: 'model_error',
      });
    // Some providers report a bad answer as an error. It is an attempt all the same, and gets feedback.
    const finish = fault.code === 'malformed_output' ? 'malformed' : fault.code === 'cut_off' && 'cut_off';
    if (finish) return { model: target.id, parts: [], finish, detail: fault.message, usage: NO_USAGE, costUsd: null };
    throw inContext(fault, target, planned, request);
  }
}

async function send(
  target: Target,
  { call }: PlannedCall,
  signal?: AbortSignal,
): Promise<LanguageModelV3GenerateResult> {
  const controller = new AbortController();
  const timer = setTimeout(
    () => {
      const details = { scope: 'transient', code: 'timeout', maybeBilled: true } as const;
      controller.abort(new ProviderFault(`No reply came within ${target.timeoutMs / 1000} s.`, details));
    },
    Math.min(target.timeoutMs, MAX_TIMER_MS),
  );
  const stopListening = onAbort(signal, () => controller.abort(signal?.reason));
  try {
    // A user's own model may ignore the signal, so the wait ends here whatever the model does.
    return await unlessAborted(
      () => target.sdk.doGenerate({ ...call, abortSignal: controller.signal }),
      controller.signal,
    );
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

function replyOf(target: Target, { adapted }: PlannedCall, result: LanguageModelV3GenerateResult): ModelReply {
  const parts = partsOf(result.content);
  if (isFailure(result, parts)) {
    const { body, headers } = result.response ?? {};
    throw Object.assign(new Error('The response held no answer.'), {
      name: 'AI_APICallError',
      statusCode: 200,
      body,
      headers,
    });
  }
  const usage = usageOf(result.usage);
  return {
    model: target.id,
    parts,
    ...endingOf(result, parts),
    ...(adapted && { adapted }),
    usage: usage ?? NO_USAGE,
    costUsd: usage && target.prices ? target.prices.cost(usage) : null,
  };
}

/** Whether a response that looks like a success says that generation broke down, or that it never began. */
function isFailure({ finishReason, response }: LanguageModelV3GenerateResult, parts: readonly ReplyPart[]): boolean {
  if (finishReason.raw === 'error' || valueAt(response?.body, ['choices', 0, 'error'])) return true;
  const silent = parts.every((part) => part.type !== 'tool_call' && part.text === '');
  return silent && finishReason.unified === 'other' && !finishReason.raw;
}

const REFUSALS: Record<Feature, RegExp> = {
  reasoning: /different conversation|signature|reasoning_content|`(redacted_)?thinking`|encrypted.content|\brs_\w+/i,
  forced_tool: /tool.?choice|forced tool|forces tool/i,
  native_schema:
    /response.?format|json.?schema|json mode|structured.output|text\.format|grammar|guided|schema conversion/i,
};

/** What a fault means for the request that met it. */
function inContext(fault: ProviderFault, target: Target, planned: PlannedCall, request: ModelRequest): ProviderFault {
  if (fault.code === 'output_limit' && request.raisedLimit)
    return new ProviderFault(fault.message, { scope: 'item', code: fault.code });

  const feature = refusedFeature(fault, target, planned);
  if (!feature) return fault;
  target.refused.add(feature);
  return new ProviderFault(fault.message, { scope: 'transient', code: 'unsupported_feature', retryAfterMs: 0 });
}

function refusedFeature({ code, message }: ProviderFault, target: Target, { uses }: PlannedCall): Feature | undefined {
  const { schemaUncertain } = target.dialect;
  // Self-hosted servers also refuse with a 500, and OpenRouter with a 404 when no upstream has the feature.
  const refusals = [
    'bad_setting',
    'unknown_request_error',
    ...(schemaUncertain ? ['server_error', 'unknown_model'] : []),
  ];
  const mayDropSchema = uses.native_schema && !target.structuredOutput;
  // Where a provider's rules are known, a schema that it still refuses is for a person to look at.
  if (code === 'bad_schema') return schemaUncertain && mayDropSchema ? 'native_schema' : undefined;
  if (!refusals.includes(code)) return undefined;
  const droppable = { ...uses, native_schema: mayDropSchema };
  return (Object.keys(REFUSALS) as Feature[]).find((feature) => droppable[feature] && REFUSALS[feature].test(message));
}
