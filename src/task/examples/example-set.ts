import MiniSearch from 'minisearch';
import type { Example } from '../../core/example.js';
import type { Row } from '../../core/item.js';
import { contentOf, type TaskWithExamples } from './example.js';
import { wordsOf } from './words.js';

const DEFAULT_NEAREST = 5;
/** A row's words are looked up from the rarest on, until they have this many occurrences. Common ones only take time. */
const MAX_OCCURRENCES = 500;

/** The job whose rows are asked about. */
export interface Asker {
  /** The job's key. */
  job?: string;
  idColumn?: string;
}

/** Finds the examples that are most like a row, by BM25. The same examples, in any order, give the same choice. */
export class ExampleSet {
  readonly #examples: Example[];
  readonly #index = new MiniSearch<{ id: number; text: string }>({
    fields: ['text'],
    tokenize: wordsOf,
    searchOptions: { tokenize: (query) => query.split(' '), bm25: { k: 1.2, b: 0.75, d: 0 } },
  });
  /** For each word, how many examples have it. */
  readonly #occurrences = new Map<string, number>();

  constructor(
    examples: readonly Example[],
    private readonly asker: Asker = {},
  ) {
    this.#examples = examples.toSorted((a, b) => (a.hash < b.hash ? -1 : 1));
    for (const [id, { text }] of this.#examples.entries()) {
      this.#index.add({ id, text });
      for (const word of new Set(wordsOf(text))) this.#occurrences.set(word, (this.#occurrences.get(word) ?? 0) + 1);
    }
  }

  /** The nearest first. Neither the item itself nor a duplicate of its row is among them. */
  async nearest(task: TaskWithExamples, row: Row, itemId?: string): Promise<Example[]> {
    const { job, idColumn } = this.asker;
    const { text, fingerprint } = await contentOf(task, row, idColumn);
    const chosen = new Set<Example>();
    for (const example of this.#ranked(text)) {
      const { approvedIn } = example;
      const isOwn = approvedIn !== undefined && approvedIn.job === job && approvedIn.id === itemId;
      if (!isOwn && example.fingerprint !== fingerprint) chosen.add(example);
      if (chosen.size === (task.examples.nearest ?? DEFAULT_NEAREST)) break;
    }
    return [...chosen];
  }

  /** After those that share a word with the text come the rest, which still show what an answer looks like. */
  *#ranked(text: string): Generator<Example> {
    // MiniSearch multiplies a score by the number of words that matched, which favours the common ones.
    const matches = this.#index
      .search(this.#rarestWords(text).join(' '))
      .map(({ id, score, queryTerms }) => ({ id, score: score / queryTerms.length }));
    for (const { id } of matches.sort((a, b) => b.score - a.score || a.id - b.id)) yield this.#examples[id] as Example;
    yield* this.#examples;
  }

  #rarestWords(text: string): string[] {
    const countOf = (word: string): number => this.#occurrences.get(word) ?? 0;
    const words = [...new Set(wordsOf(text))].filter(countOf).sort((a, b) => countOf(a) - countOf(b));
    let total = 0;
    return words.filter((word) => {
      // A word that only one example has may be the row's own, which is left out, so those use up nothing.
      const hasRoom = total < MAX_OCCURRENCES;
      if (countOf(word) > 1) total += countOf(word);
      return hasRoom;
    });
  }
}
