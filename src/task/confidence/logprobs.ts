import type { Token } from '../../core/conversation.js';
import type { Json, Path } from '../../core/json.js';
import { sumBy } from '../../core/lists.js';
import { positionsOf } from '../../core/reading/positions.js';

/** The probability that the model gave to each value of its answer: the product over the tokens that spell it. */
export function probabilitiesOf(answer: Json, tokens: readonly Token[]): [Path, number][] {
  const text = tokens.map((token) => token.text).join('');
  // For each character, the number of tokens that have ended by the end of the one that holds it.
  const endedBy = new Uint32Array(text.length);
  // And the first of its tokens. A character can take several, of which all but the last have no text.
  const firstOf = new Uint32Array(text.length);
  let [offset, first] = [0, 0];
  for (const [at, { text: spelled }] of tokens.entries()) {
    if (spelled === '') continue;
    firstOf.fill(first, offset, offset + spelled.length);
    endedBy.fill(at + 1, offset, offset + spelled.length);
    [offset, first] = [offset + spelled.length, at + 1];
  }
  return positionsOf(answer, text).map(({ path, start, end }) => {
    const logprob = sumBy(tokens.slice(firstOf[start], endedBy[end - 1]), (token) => token.logprob);
    return [path, Math.exp(logprob)];
  });
}
