import type { Contender, Question } from './contenders.js';
import type { LabelledRow } from './datasets.js';
import { type Recorder, tokensOf } from './recorder.js';

export interface Outcome {
  /** `wrong` is wrong yet accepted. */
  result: 'right' | 'wrong' | 'unanswered';
  calls: number;
  tokens: number;
}

export type Terms = Omit<Question, 'text' | 'baseUrl'>;

/** Has a contender answer the rows, `concurrency` at a time, and scores each by its gold. */
export async function score(
  contender: Contender,
  rows: LabelledRow[],
  { recorder, concurrency, ...terms }: Terms & { recorder: Recorder; concurrency: number },
): Promise<Outcome[]> {
  const { dataset } = terms;
  const outcomes: Outcome[] = [];
  const waiting = rows.entries();
  async function work(): Promise<void> {
    for (const [at, { text, gold }] of waiting) {
      const { baseUrl, calls } = recorder.meter(dataset.maxOutputTokens);
      const answer = await contender({ ...terms, text, baseUrl });
      const result = answer ? (dataset.isRight(answer, gold) ? 'right' : 'wrong') : 'unanswered';
      outcomes[at] = { result, calls: calls.length, tokens: tokensOf(calls) };
    }
  }
  await Promise.race([Promise.all(Array.from({ length: concurrency }, work)), recorder.broken]);
  return outcomes;
}

export type Totals = Record<Outcome['result'] | 'calls' | 'tokens' | 'tokensPerRight', number>;

export function totalsOf(outcomes: Outcome[]): Totals {
  const totals = { right: 0, wrong: 0, unanswered: 0, calls: 0, tokens: 0 };
  for (const { result, calls, tokens } of outcomes) {
    totals[result]++;
    totals.calls += calls;
    totals.tokens += tokens;
  }
  return { ...totals, tokensPerRight: Math.round(totals.tokens / totals.right) };
}
