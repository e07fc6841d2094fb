import { type Outcome, type Totals, totalsOf } from './score.js';

/** The outcomes of the contenders that ran, on the same rows in the same order. */
export type Results = Map<string, Outcome[]>;

const HEADINGS = ['Contender', 'Right', 'Wrong, accepted', 'Unanswered', 'Calls', 'Tokens', 'Tokens a right answer'];

export function table(results: Results): string {
  const rows = [...results].map(([name, outcomes]) => {
    const { right, wrong, unanswered, calls, tokens, tokensPerRight } = totalsOf(outcomes);
    const figures = [right, wrong, unanswered, calls, tokens, tokensPerRight];
    return [name, ...figures.map((figure) => (Number.isFinite(figure) ? figure.toLocaleString('en') : 'none right'))];
  });
  return markdown(HEADINGS, rows);
}

export function markdown(headings: string[], rows: string[][]): string {
  return [headings, ['---', ...headings.slice(1).map(() => '--:')], ...rows]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

/** Where Amends falls short of the peer with more right answers. Undefined unless all three ran. */
export function shortfalls(results: Results): string[] | undefined {
  const [ours, ...peers] = ['amends', 'instructor', 'ai-sdk'].map((name) => results.get(name));
  if (!ours || !peers.every((peer) => peer !== undefined)) return undefined;
  const amends = totalsOf(ours);
  const [better] = peers.map(totalsOf).sort((a, b) => b.right - a.right || a.wrong - b.wrong) as [Totals];
  return [
    amends.right < better.right && 'fewer right',
    amends.wrong > better.wrong && 'more wrong yet accepted',
    amends.tokensPerRight >= better.tokensPerRight && 'no fewer tokens for each right answer',
  ].filter((shortfall) => shortfall !== false);
}

/** The two share their first attempts, so the rows on which they differ are the whole effect of feedback. */
export function feedbackGain(results: Results): string | undefined {
  const [withIt, without] = [results.get('amends'), results.get('amends-no-feedback')];
  if (!withIt || !without) return undefined;
  const rightOnlyIn = (one: Outcome[], other: Outcome[]): number =>
    one.filter(({ result }, at) => result === 'right' && other[at]?.result !== 'right').length;
  return `Right only with feedback: ${rightOnlyIn(withIt, without)}. Right only without: ${rightOnlyIn(without, withIt)}.`;
}
