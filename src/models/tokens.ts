import { inflateSync } from 'node:zlib';
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelRequest } from '../core/conversation.js';
import { valueAt } from '../core/json.js';
import { isFromGpt56 } from './providers/catalog.js';
import { dimensionsOf } from './providers/files.js';

/** Tokens that one image, and one page of a PDF, count for. */
interface FileRates {
  image: number;
  page: number;
  /** An image keeps its size and counts by its pixels. `image` is then the most. */
  byPixels?: boolean;
}

const TYPICAL: FileRates = { image: 1200, page: 2000 };
/** Most providers scale an image down to a cap. A page is billed as an image and its text. */
const MOST: FileRates = { image: 17_000, page: 25_000 };
/** This one model counts an image at 33 times the usual tokens. */
const MOST_ON_GPT_4O_MINI: FileRates = { image: 49_000, page: 57_000 };
const FROM_GPT_5_6: FileRates = { image: 36_000, page: 44_000, byPixels: true };
const PATCH_PIXELS = 32;
const TOKENS_PER_PATCH = 1.2;

/** Providers add text of their own: a chat template, and instructions on tools and structured output. */
const HIDDEN_PREAMBLE = 1000;
const PER_PART = 16;

/** Stands for the context window of a model that the price table does not describe. */
const LARGEST_WINDOW = 2_000_000;

/** A fair estimate, for pacing and forecasts: four ASCII characters to a token, and about one for any other. */
export function estimateInputTokens({ instructions = '', messages, schema, tools }: ModelRequest, model = ''): number {
  const rates = isFromGpt56(model) ? { ...FROM_GPT_5_6, page: TYPICAL.page } : TYPICAL;
  let tokens =
    typicalTokens(instructions) +
    typicalTokens(JSON.stringify(schema) ?? '') +
    typicalTokens(JSON.stringify(tools) ?? '');
  for (const message of messages) {
    tokens += 4;
    for (const part of message.role === 'tool' ? message.results : message.parts) {
      if ('data' in part) tokens += fileTokens(part.mediaType, part.data, rates) ?? part.data.length / 4;
      else tokens += typicalTokens('arguments' in part ? part.arguments : part.text);
    }
  }
  return Math.ceil(tokens);
}

export function typicalTokens(text: string): number {
  return text.length / 4 + (Buffer.byteLength(text) - text.length) * 0.4;
}

/** The most that a call can be billed for. No tokenizer makes more than one token of a byte. */
export function mostTokens(
  call: LanguageModelV3CallOptions,
  outputLimit: number,
  model: string,
  contextWindow = LARGEST_WINDOW,
): { input: number; output: number } {
  const rates = model.includes('gpt-4o-mini') ? MOST_ON_GPT_4O_MINI : isFromGpt56(model) ? FROM_GPT_5_6 : MOST;
  let input = HIDDEN_PREAMBLE + jsonBytes(call.responseFormat) + jsonBytes(call.tools);
  for (const { content } of call.prompt) {
    for (const part of typeof content === 'string' ? [{ type: 'text', text: content } as const] : content) {
      input += PER_PART;
      if (part.type === 'text') input += Buffer.byteLength(part.text);
      else if (part.type !== 'file') input += jsonBytes(part);
      else {
        const data = (part.data instanceof Uint8Array ? part.data : valueAt(part.data, ['data'])) as Uint8Array;
        const fallback = part.mediaType === 'application/pdf' ? contextWindow : data.length;
        input += Math.min(fileTokens(part.mediaType, data, rates) ?? fallback, contextWindow);
      }
    }
  }
  // Anthropic's provider package adds the thinking budget to the output limit.
  const thinking = valueAt(call.providerOptions, ['anthropic', 'thinking']);
  const budget = valueAt(thinking, ['type']) === 'enabled' ? Number(valueAt(thinking, ['budgetTokens']) ?? 1024) : 0;
  return { input, output: outputLimit + budget };
}

/** The part of `mostTokens` that is the same for every row, or a little less. */
export function mostPrefixTokens({ instructions = '' }: ModelRequest): number {
  return HIDDEN_PREAMBLE + Buffer.byteLength(instructions);
}

function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

function fileTokens(mediaType: string, data: Uint8Array, rates: FileRates): number | undefined {
  if (mediaType.startsWith('image/')) {
    const size = rates.byPixels && dimensionsOf(data);
    if (!size) return rates.image;
    const patches = Math.ceil(size.width / PATCH_PIXELS) * Math.ceil(size.height / PATCH_PIXELS);
    return Math.min(Math.ceil(patches * TOKENS_PER_PATCH), rates.image);
  }
  return (mediaType === 'application/pdf' && pagesOf(data) * rates.page) || undefined;
}

const pageCounts = new WeakMap<Uint8Array, number>();

/** Counts a PDF's page objects, those in compressed object streams too. 0 when it cannot tell. */
function pagesOf(data: Uint8Array): number {
  const pages = pageCounts.get(data) ?? countPages(Buffer.from(data.buffer, data.byteOffset, data.length));
  pageCounts.set(data, pages);
  return pages;
}

function countPages(pdf: Buffer): number {
  const pagesIn = (text: string): number => text.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
  const text = pdf.toString('latin1');
  let pages = pagesIn(text);
  try {
    for (const { index } of text.matchAll(/\/Type\s*\/ObjStm\b/g)) {
      const start = text.indexOf('\n', text.indexOf('stream', index)) + 1;
      pages += pagesIn(inflateSync(pdf.subarray(start), { maxOutputLength: 2 ** 24 }).toString('latin1'));
    }
    return pages;
  } catch {
    return 0;
  }
}
