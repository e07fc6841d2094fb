import type { JSX } from 'preact';

/** One bar of a chart. The smallest amount still shows. */
export function Bar({ amount, largest }: { amount: number; largest: number }): JSX.Element {
  return <span class="bar" style={{ width: `${(100 * amount) / largest}%`, minWidth: amount > 0 ? '3px' : 0 }} />;
}
