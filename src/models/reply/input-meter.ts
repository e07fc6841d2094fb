import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { typicalTokens } from '../tokens.js';

export const SMALLEST_WINDOW = 256;
/** Some servers give a made-up count. One up to this size, on no other evidence, is not taken for a cut. */
const MAX_DOUBTED_COUNT = 1000;
/** On shorter prompts the chat template outweighs the text, which says nothing of the tokenizer. */
const MIN_SAMPLE = 100;
/** How many times the reported count the expected one must be, where there is other ground for suspicion. */
const MISMATCH = 1.5;

interface Count {
  text: string;
  reported: number;
  expected: number;
  isOllama: boolean;
  isConversation: boolean;
  /** The size of the window, if the server has said. */
  window: number | undefined;
}

/** Whether a number of tokens is of the kind that a context window is set to. */
export function isWindowSize(tokens: number): boolean {
  return tokens > 0 && (tokens % SMALLEST_WINDOW === 0 || (tokens > 2000 && tokens % 1000 === 0));
}

/**
 * Compares the input tokens that one model reports with what it was sent. Ollama, and some gateways, cut an input that
 * overflows the window and answer as if nothing had happened. Where the server does not say, only the count shows it.
 */
export class InputMeter {
  #estimated = 0;
  #reported = 0;
  #largest = 0;

  /** What this model is likely to count for text with this estimate, going by its earlier counts. */
  expected(estimate: number): number {
    return this.#estimated > 0 ? (estimate * this.#reported) / this.#estimated : estimate;
  }

  /** Whether the server read only a part of the call's input. Other counts go to improve `expected`. */
  wasCut(call: LanguageModelV3CallOptions, reported: number, isOllama: boolean, window?: number): boolean {
    if (reported === 0) return false;
    const text = textIn(call);
    const estimate = typicalTokens(text);
    // Other servers add text of their own, which makes their earlier counts too high to go by.
    const expected = isOllama ? this.expected(estimate) : Math.min(estimate, this.expected(estimate));
    const isConversation = call.prompt.some(({ role }) => role === 'assistant');
    const count = { text, reported, expected, isOllama, isConversation, window };
    if (this.#cutToWindow(count) || this.#farTooLow(count)) return true;

    this.#largest = Math.max(this.#largest, reported);
    const isFairSample = estimate >= MIN_SAMPLE && reported > estimate / 2 && reported < estimate * 4 && !call.tools;
    if (isFairSample) {
      this.#estimated += estimate;
      this.#reported += reported;
    }
    return false;
  }

  /** Ollama cuts a message down to the whole window or, in other versions, to half of it and two tokens. */
  #cutToWindow({ text, reported, expected, isOllama, window }: Count): boolean {
    if ((window ? reported >= window : isWindowSize(reported)) && this.#largest <= reported)
      return isOllama ? Buffer.byteLength(text) > reported : expected > MISMATCH * reported;
    const isHalf = reported > SMALLEST_WINDOW && Number.isInteger(Math.log2(reported - 2));
    return isHalf && this.#largest <= 2 * reported && expected > MISMATCH * reported;
  }

  /** From a conversation whole messages are dropped, the row first, which may leave a count of any size. */
  #farTooLow({ text, reported, expected, isOllama, isConversation }: Count): boolean {
    const mayHaveLostTurns =
      isConversation && expected > Math.max(this.#largest, isOllama ? SMALLEST_WINDOW : MAX_DOUBTED_COUNT);
    if (isOllama && mayHaveLostTurns && expected > MISMATCH * reported) return true;
    const countsVary = this.#largest > 0 && reported !== this.#largest;
    const isRealCount = isOllama || reported > MAX_DOUBTED_COUNT || (mayHaveLostTurns && countsVary);
    return isRealCount && reported < text.length / 5 && reported < fewestTokens(text);
  }
}

/** The text that every server shows to the model. Tools and earlier reasoning are left out by some. */
function textIn({ prompt }: LanguageModelV3CallOptions): string {
  const texts = prompt.flatMap(({ content }) =>
    typeof content === 'string'
      ? content
      : content.flatMap((part) => {
          if (part.type === 'tool-result' && 'value' in part.output) return String(part.output.value);
          return part.type === 'text' ? part.text : [];
        }),
  );
  return texts.join('\n').replace(/\s{2,}|[^\S ]/g, ' ');
}

/** Tokenizers split text at words, digits and punctuation before they merge it, so no token spans two of these. */
const PIECE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,3}|\p{N}{1,3}|[^\s\p{L}\p{N}]?[\p{L}\p{M}]{1,16}|[^\s\p{L}\p{N}]{1,128}/gu;

function fewestTokens(text: string): number {
  let pieces = 0;
  for (const _ of text.matchAll(PIECE)) pieces++;
  return 0.8 * pieces;
}
