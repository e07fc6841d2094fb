import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { type ModelReply, type ModelRequest, NO_USAGE, textOf, toolCallsOf, type Usage } from '../core/conversation.js';
import { ProviderFault } from '../core/fault.js';
import { isRecord, type JsonSchema, parseJson, valueAt } from '../core/json.js';
import { requiredOf } from '../core/json-schema.js';
import { count, messageOf } from '../core/text.js';
import { classify } from './faults/classify.js';
import { responseError } from './faults/error-response.js';
import { faultOf } from './faults/kinds.js';
import { scrub } from './faults/secrets.js';
import type { PriceList, Tier } from './prices.js';
import { shutdownNotice } from './providers/catalog.js';
import { SIMULATION } from './providers/dialects.js';
import { exchange } from './providers/exchange.js';
import { fileProblem, filesOf } from './providers/files.js';
import { askedTier, servedTier } from './providers/tiers.js';
import { priceReply } from './reply/cost.js';
import { discardedReply } from './reply/discarded.js';
import { endingOf, isFailure, mostlyReasoning, overflow } from './reply/ending.js';
import { InputMeter } from './reply/input-meter.js';
import { tokensOf } from './reply/logprobs.js';
import { type Fit, fitInOllama } from './reply/ollama-window.js';
import { partsOf } from './reply/parts.js';
import { serverOf } from './reply/server.js';
import { statedCost, usageOf } from './reply/usage.js';
import { FEATURES, refusedFeature } from './request/features.js';
import { Forms } from './request/forms.js';
import { type Feature, optionsName, type PlannedCall, planCall, type Recipient } from './request/plan.js';
import { unreadOptions, warningsAbout, watchOptions } from './request/settings.js';

export interface Target extends Recipient {
  prices: PriceList | undefined;
  /** The cost that a response states wins over `prices`. */
  trustsStatedCost: boolean;
  /** The tier that the task's own `providerOptions` ask for. */
  directTier: Tier;
  timeoutMs: number;
  otherProviders: readonly string[];
  onWarning(message: string): void;
}

/** Calls one model, and learns from each reply and refusal how that model must be asked. */
export class ModelClient {
  readonly #meter = new InputMeter();
  readonly #forms = new Forms((estimate) => this.#meter.expected(estimate));
  readonly #warned = new Set<string>();
  readonly #seen = { toolCall: false, logprobs: false, settings: false, mostOutput: 0 };
  /** The tiers that calls may be served at, whatever they ask for: an account can have a default of its own. */
  readonly #tiers = new Set<Tier>(['standard']);
  /** Whether Ollama's model sees images, once that has been asked. */
  #vision: Promise<boolean> | undefined;
  #blind = false;
  #refusesLogprobs = false;

  constructor(private readonly target: Target) {}

  plan(request: ModelRequest): PlannedCall {
    return planCall(this.target, request, this.#forms.formOf(request));
  }

  worstCaseUsd(request: ModelRequest, delivery = this.target.delivery): number | null {
    const { call, form } = planCall({ ...this.target, delivery }, request, this.#forms.quote(request));
    const tiers = delivery === 'batch' ? [delivery] : [this.#askedTier(call), ...this.#tiers];
    return this.target.prices?.worstCase(call, Math.max(form.outputLimit, this.#seen.mostOutput), tiers) ?? null;
  }

  costUsd(usage: Usage, delivery = this.target.delivery): number | null {
    const tier = delivery === 'direct' ? this.target.directTier : delivery;
    return this.target.prices?.cost(usage, tier) ?? null;
  }

  check(request: ModelRequest): void {
    const { id, dialect } = this.target;
    if (request.logprobs === true && !dialect.logprobs) throw faultOf('no_logprobs', `${id} has none`);
    const problem = this.#blind && hasImage(request) ? `${id} takes no images` : fileProblem(request, dialect.files);
    if (problem) throw faultOf('bad_input', problem);
  }

  /** The request without the optional part that the model has refused. Throws if it can never work. */
  sendable(request: ModelRequest): ModelRequest {
    this.check(request);
    return request.logprobs === 'optional' && this.#refusesLogprobs ? { ...request, logprobs: false } : request;
  }

  /** Learns from a reply how much room the model's reasoning needs. */
  recall(request: ModelRequest, reply: ModelReply, outputLimit = reply.usage.outputTokens): void {
    if (reply.model === this.target.id && reply.finish === 'cut_off' && mostlyReasoning(reply))
      this.#forms.reasoningRanOut(request, outputLimit);
  }

  /** Makes one call, and turns whatever comes of it into a reply or a `ProviderFault`. */
  async generate(original: ModelRequest, signal?: AbortSignal): Promise<ModelReply> {
    signal?.throwIfAborted();
    const request = this.sendable(original);
    const planned = this.plan(request);
    let result: LanguageModelV3GenerateResult;
    try {
      result = await this.#send(request, planned, signal);
    } catch (error) {
      signal?.throwIfAborted();
      return this.#afterError(request, planned, error, await this.target.secrets());
    }
    const isOllama = serverOf(result) === 'ollama';
    if (isOllama && hasImage(request)) await this.#checkVision(request);
    // An answer that ran to the output limit is refused for that, which another attempt may mend.
    const isAnswered = isOllama && result.finishReason.unified !== 'length';
    const fit = isAnswered ? await fitInOllama(this.target, planned.call, result) : undefined;
    const reply = this.#replyOf(request, planned, result, fit);
    this.#learn(request, planned, result, reply);
    return reply;
  }

  async #send(
    request: ModelRequest,
    { call }: PlannedCall,
    signal?: AbortSignal,
  ): Promise<LanguageModelV3GenerateResult> {
    const { id, dialect, timeoutMs, otherProviders } = this.target;
    const watches = request.providerOptions && !this.#seen.settings && dialect !== SIMULATION;
    const watched = watches ? watchOptions(call.providerOptions ?? {}) : undefined;
    const patch = request.logprobs ? dialect.logprobs?.patch : undefined;
    const sent = watched ? { ...call, providerOptions: watched.options } : call;
    const result = await exchange(this.target, sent, { timeoutMs, signal, patch });

    this.#seen.settings = true;
    for (const path of watched ? unreadOptions(request, watched, otherProviders) : [])
      this.#warn(`${id} has no option "${path}" in providerOptions, so it is not sent. Check its spelling.`);
    for (const text of warningsAbout(request, result.warnings))
      this.#warn(`${id} does not take this setting as given. ${text}`);
    if (!isFailure(result)) return result;
    throw responseError(200, result.response?.body, result.response?.headers);
  }

  #replyOf(
    request: ModelRequest,
    { call, form, adapted }: PlannedCall,
    result: LanguageModelV3GenerateResult,
    fit: Fit | undefined,
  ): ModelReply {
    const { id, dialect, trustsStatedCost } = this.target;
    const parts = partsOf(result);
    const known = usageOf(result.usage, call);
    const usage = known ?? NO_USAGE;
    const tier = this.#billedTier(call, result);
    const stated = trustsStatedCost ? statedCost(result.usage) : undefined;
    const priced = stated === undefined ? priceReply(this.target, known, tier) : { costUsd: stated };
    const billed = { usage, costUsd: priced.costUsd };

    const wasCut =
      fit?.cut ??
      (dialect !== SIMULATION &&
        this.#meter.wasCut(call, usage.inputTokens, serverOf(result) === 'ollama', fit?.window));
    const ending = wasCut
      ? overflow(fit?.cut ?? `the server cut it to ${count(usage.inputTokens, 'token')}, and answered without the rest`)
      : endingOf(result, { parts, usage }, form.outputLimit);
    if (ending.cause === 'context_overflow' && this.#forms.dropAll(request, form))
      throw faultOf('form_refused', ending.detail ?? '', { billed });

    const tokens = request.logprobs ? tokensOf(result.response?.body, textOf(parts)) : undefined;
    this.#seen.logprobs ||= tokens !== undefined;
    if (request.logprobs === true && !this.#seen.logprobs && ending.finish === 'done' && textOf(parts) !== '')
      throw faultOf('no_logprobs', `${id} answered without them`, { billed });
    return {
      model: id,
      parts,
      ...ending,
      ...(adapted && { adapted }),
      ...(form.outputLimit !== request.maxOutputTokens && { outputLimit: form.outputLimit }),
      ...(tokens && { tokens }),
      usage,
      ...priced,
    };
  }

  #askedTier(call: LanguageModelV3CallOptions): Tier {
    return askedTier(call, optionsName(this.target, call));
  }

  #billedTier(call: LanguageModelV3CallOptions, result: LanguageModelV3GenerateResult): Tier {
    const { id, prices } = this.target;
    const asked = this.#askedTier(call);
    const shown = servedTier(result);
    // A gateway may drop the request for flex without a word, so only a reply that shows the discount gets it.
    const served = shown ?? (asked === 'flex' ? 'standard' : asked);
    if (!shown && asked === 'flex')
      this.#warn(`${id} does not say that it served a call at the flex tier, so it counts at the standard price.`);
    else if (served !== asked && (asked === 'flex' || served !== 'standard'))
      this.#warn(`${id} served a call at the ${served} tier, not at ${asked}, and bills it so.`);
    if (typeof prices?.cost(NO_USAGE, served) === 'number') this.#tiers.add(served);
    return served;
  }

  #learn(
    request: ModelRequest,
    { form, uses, nativeSchema = {} }: PlannedCall,
    result: LanguageModelV3GenerateResult,
    reply: ModelReply,
  ): void {
    const seen = this.#seen;
    if (reply.usage.outputTokens > form.outputLimit)
      seen.mostOutput = Math.max(seen.mostOutput, reply.usage.outputTokens);
    this.recall(request, reply, form.outputLimit);
    seen.toolCall ||= toolCallsOf(reply.parts).length > 0;
    // Ollama cannot force a tool, and llama.cpp drops the tools unseen where the model's template has none.
    const ignoresTools = serverOf(result) !== undefined && !seen.toolCall && textOf(reply.parts) !== '';
    if (uses.answer_tool && ignoresTools) this.#giveUp('answer_tool', 'did not call the tool');
    if (uses.outline && reply.finish === 'done' && !hasKeysOf(nativeSchema, textOf(reply.parts)))
      this.#giveUp('outline', 'was not held to the schema');
    if (uses.temperature_zero && reply.parts.some(({ type }) => type === 'reasoning'))
      this.#forms.giveUp('temperature_zero');
  }

  #afterError(request: ModelRequest, planned: PlannedCall, error: unknown, secrets: string[]): ModelReply {
    const { id } = this.target;
    const fault = classify(error, secrets) ?? faultOf('model_error', scrub(messageOf(error), secrets));
    const { code, message } = fault;

    const discarded = discardedReply(id, fault, error, secrets);
    if (discarded) {
      // llama.cpp fails so when it could not make a grammar of the tool's schema.
      if (planned.uses.answer_tool && !this.#seen.toolCall && message.includes('Failed to parse input'))
        this.#giveUp('answer_tool', 'could not read the call of the tool');
      return discarded;
    }

    if (request.logprobs && /log.?prob/i.test(message) && code !== 'rate_limit') {
      this.#refusesLogprobs = true;
      throw faultOf(request.logprobs === true ? 'no_logprobs' : 'form_refused', message);
    }
    if (this.#findAnotherForm(request, planned, fault)) throw faultOf('form_refused', message);
    if (code === 'output_limit' && request.raisedLimit) throw new ProviderFault(message, { scope: 'item', code });
    const notice = code === 'unknown_model' && shutdownNotice(id);
    throw notice ? new ProviderFault(`${message} ${notice}`, { scope: 'job', code }) : fault;
  }

  #findAnotherForm(request: ModelRequest, planned: PlannedCall, fault: ProviderFault): boolean {
    const { code, message } = fault;
    if (code === 'context_overflow' || code === 'request_too_large')
      return this.#forms.shrink(request, planned.form, message);
    if (code === 'output_limit') return this.#forms.lowerOutputLimit(request, planned.form, message);
    const feature = refusedFeature(fault, planned, this.target.dialect.generic);
    if (feature) this.#giveUp(feature, 'refused the first form of request');
    return feature !== undefined;
  }

  /** Ollama drops the images that a text-only model is sent, and answers without them. */
  async #checkVision(request: ModelRequest): Promise<void> {
    const { lookUp, sdk } = this.target;
    this.#vision ??= Promise.resolve(lookUp?.('../api/show', { model: sdk.modelId })).then((about) => {
      const capabilities = valueAt(about, ['capabilities']);
      return !Array.isArray(capabilities) || capabilities.includes('vision');
    });
    this.#blind = !(await this.#vision);
    this.check(request);
  }

  #giveUp(feature: Feature, why: string): void {
    this.#forms.giveUp(feature);
    const { instead } = FEATURES[feature];
    if (instead) this.#warn(`${this.target.id} ${why}, so from now on ${instead}.`);
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.target.onWarning(message);
    this.#warned.add(message);
  }
}

/** Whether the text is an object with the schema's keys, as it is wherever a grammar is in force. */
function hasKeysOf(schema: JsonSchema, text: string): boolean {
  const answer = parseJson(text);
  return isRecord(answer) && requiredOf(schema).every((key) => Object.hasOwn(answer, key));
}

function hasImage(request: ModelRequest): boolean {
  return filesOf(request).some(({ mediaType }) => mediaType.startsWith('image/'));
}
