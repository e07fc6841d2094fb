import type { LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import { valuesOf } from '../../core/fields.js';
import { isRecord, type Json, type JsonObject, parseJson, valueAt } from '../../core/json.js';
import { MAX_TIMER_MS, onAbort, unlessAborted } from '../../resilience/wait.js';
import { faultOf } from '../faults/kinds.js';
import type { Connection } from './connection.js';
import { MAX_REPLY_BYTES, readBody, type Send } from './http.js';
import { responseOf } from './response.js';

export interface ExchangeOptions {
  timeoutMs: number;
  signal?: AbortSignal;
  /** Changes the request's body, for a field that the provider's package has no option for. */
  patch?(body: JsonObject): JsonObject;
}

/** A reply is not streamed, so once it has begun the rest is ready. Blanks before it only keep the connection open. */
const MAX_BODY_MS = 30_000;
const SPACE = 0x20;
const SIZE_LIMIT = `it passed the limit of ${MAX_REPLY_BYTES / 1e6} MB`;

/** Sends one request through the provider's package, within the limits on time and on the size of the reply. */
export async function exchange(
  connection: Connection,
  call: LanguageModelV3CallOptions,
  options: ExchangeOptions,
): Promise<LanguageModelV3GenerateResult> {
  const result = await withinLimits(connection, options, (sdk, abortSignal) =>
    sdk.doGenerate({ abortSignal, ...call }),
  );
  if (charactersIn(result) > MAX_REPLY_BYTES) throw faultOf('reply_too_large', SIZE_LIMIT, { maybeBilled: true });
  return result;
}

/** The same for any kind of model. `request` is given a copy of it that keeps to the limits. */
export async function withinLimits<Sdk extends object, Result>(
  connection: { sdk: Sdk; send?: Send },
  { timeoutMs, signal, patch }: ExchangeOptions,
  request: (sdk: Sdk, signal: AbortSignal) => PromiseLike<Result>,
): Promise<Result> {
  const controller = new AbortController();
  let receiving = false;
  const giveUpAfter = (ms: number): NodeJS.Timeout => {
    const giveUp = (): void =>
      controller.abort(
        faultOf(receiving ? 'slow_reply' : 'timeout', `no whole reply came within ${ms / 1000} s`, {
          maybeBilled: true,
        }),
      );
    return setTimeout(giveUp, Math.min(ms, MAX_TIMER_MS));
  };
  const deadline = giveUpAfter(timeoutMs);

  const fetchOver =
    (send: Send): typeof fetch =>
    async (url, init = {}) => {
      const { method, headers } = init;
      const body = patch ? JSON.stringify(patch(JSON.parse(String(init.body)))) : (init.body as string);
      const response = await send(String(url), {
        method,
        headers: headers as Record<string, string>,
        body,
        signal: init.signal,
      });
      let bodyDeadline: NodeJS.Timeout | undefined;
      const { text, whole } = await readBody(response.body, (chunk) => {
        receiving = true;
        if (!bodyDeadline && chunk.some((byte) => byte > SPACE)) bodyDeadline = giveUpAfter(MAX_BODY_MS);
      }).finally(() => clearTimeout(bodyDeadline));

      const succeeded = response.status < 300;
      if (succeeded && !whole) throw faultOf('reply_too_large', SIZE_LIMIT, { maybeBilled: true });
      const readable = succeeded && String(url).includes('/chat/completions') ? standardBody(text) : text;
      return responseOf(response.status, response.headers, readable);
    };

  const stopListening = onAbort(signal, () => controller.abort(signal?.reason));
  try {
    const sdk = withFetch(connection, fetchOver);
    // A user's own model may ignore the signal, so the wait ends here whatever the model does.
    return await unlessAborted(() => request(sdk, controller.signal), controller.signal);
  } finally {
    clearTimeout(deadline);
    stopListening();
  }
}

/**
 * A copy of the model that makes its requests through `wrap`. The AI SDK's provider packages all keep `fetch` and
 * `headers` in `config`, which is the only way to it in a model object that the user made. Any other model is left as it is.
 */
function withFetch<Sdk extends object>(
  { sdk, send }: { sdk: Sdk; send?: Send },
  wrap: (send: Send) => typeof fetch,
): Sdk {
  const { config } = sdk as { config?: unknown };
  if (!isRecord(config) || !('fetch' in config && 'headers' in config)) return sdk;
  const wrapped = wrap(send ?? ((config.fetch ?? fetch) as Send));
  return Object.assign(Object.create(Object.getPrototypeOf(sdk)), sdk, { config: { ...config, fetch: wrapped } });
}

/** For a model whose requests cannot be seen. */
function charactersIn({ content }: LanguageModelV3GenerateResult): number {
  return content.reduce(
    (sum, part) => sum + (('text' in part ? part.text : 'input' in part && part.input) || '').length,
    0,
  );
}

/** Where other APIs put the answer. */
const FOREIGN_FIELDS = ['message', 'content', 'output', 'candidates', 'response', 'generated_text'];

/**
 * The body of a Chat Completions response, with the answer moved to where the standard has it. Throws a
 * `ProviderFault` that says where the answer was, if the body is of another format altogether.
 */
function standardBody(text: string): string {
  if (/^\s*(data|event):/.test(text))
    throw faultOf('unreadable_reply', 'it sent a stream of events', { maybeBilled: true });
  const body = parseJson(text);
  if (!isRecord(body) || body.error) return text;
  if (!body.choices) {
    // Text under `message` is how many servers word an error.
    const field = FOREIGN_FIELDS.find((name) => body[name] && (name !== 'message' || isRecord(body.message)));
    if (!field) return text;
    throw faultOf('unreadable_reply', `the answer is under "${field}", not "choices"`, { maybeBilled: true });
  }

  const choice = valueAt(body, ['choices', 0]);
  if (!isRecord(choice) || isPlainText(choice.message)) return text;
  const message = standardMessage(choice.message ?? choice.delta ?? (choice.text && { content: choice.text }));
  return JSON.stringify({ ...body, choices: [{ ...choice, message }] });
}

function isPlainText(message: unknown): boolean {
  if (!isRecord(message) || message.function_call || message.tool_calls) return false;
  return typeof message.content === 'string' && message.content !== '';
}

function standardMessage(message: unknown): unknown {
  if (!isRecord(message)) return undefined;
  const { content, parsed, function_call: legacyCall, tool_calls: calls } = message;
  const listed = Array.isArray(calls) && calls.length > 0 ? calls : legacyCall ? [{ function: legacyCall }] : undefined;
  return {
    ...message,
    // A list is the standard's own form for content in parts.
    content: Array.isArray(content) ? content : asText(content || (parsed ?? content)),
    tool_calls: listed?.map((call) => ({
      id: '',
      type: 'function',
      ...call,
      function: { ...call?.function, arguments: asText(call?.function?.arguments) },
    })),
  };
}

/** JSON that came as a value, where text belongs. It stays unreadable if parsing may have cost a number digits. */
function asText(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const rounded = valuesOf(value as Json).some(
    ([, leaf]) => typeof leaf === 'number' && (Math.abs(leaf) >= 1e15 || Number(leaf.toPrecision(15)) !== leaf),
  );
  return rounded ? value : JSON.stringify(value);
}
