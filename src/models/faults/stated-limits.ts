const WINDOW =
  /(?:maximum (?:context|model) length(?: is| of)?|context (?:size|window|length)(?: is| of)?|max_model_len=(?:max_total_tokens=)?|must be <=|context limit: \d+ \+ \d+ >) \(?(\d+)/i;
const INPUT =
  /(?:request has|messages resulted in|prompt contains|request \(|context limit:|Given:) ?(\d+)|\((\d+) (?:in the messages|in your prompt|of text input)/i;
const OUTPUT_LIMIT = /max_(\w+_)?tokens|completion|output/i;
const MAXIMUM = /(?:at most|less than or equal to|<=|>|maximum(?: \w+){0,4}|\) to|\[\d+,) ?`?(\d+)`?( \(exclusive)?/i;

/** The figures in a server's refusal of a request that overflows its window, in tokens, as far as it gives them. */
export interface Overflow {
  window: number | undefined;
  input: number | undefined;
  /** Whether it counts the output limit against the window, as vLLM does. */
  countsOutput: boolean;
}

export function readOverflow(message: string): Overflow {
  const plain = message.replace(/(?<=\d),(?=\d{3}\b)/g, '').replace(/=(?=\d)/g, '= ');
  const numberAt = (pattern: RegExp): number | undefined =>
    Number(pattern.exec(plain)?.slice(1).find(Boolean)) || undefined;
  return { window: numberAt(WINDOW), input: numberAt(INPUT), countsOutput: OUTPUT_LIMIT.test(message) };
}

/** The highest output limit that a model takes, if its refusal of a higher one says. */
export function readOutputMaximum(message: string): number | undefined {
  const [, tokens, exclusive] = MAXIMUM.exec(message) ?? [];
  return tokens ? Number(tokens) - (exclusive ? 1 : 0) : undefined;
}
