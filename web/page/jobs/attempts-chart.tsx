import type { JSX } from 'preact';
import { sum } from '../../../src/core/lists.js';
import { number, percent } from '../ui/format.js';
import { Bar } from './bar.js';

/** `passed` is how many items passed at their first attempt, their second, and so on. */
export function AttemptsChart({ passed }: { passed: readonly number[] }): JSX.Element {
  const total = sum(passed);
  if (total === 0) return <p class="muted">No item has passed yet.</p>;
  return (
    <ol class="bars">
      {passed.map((amount, at) => (
        <li key={at}>
          <span>Attempt {at + 1}</span>
          <Bar amount={amount} largest={Math.max(...passed)} />
          <b>{number(amount)}</b>
          <span class="muted share">{percent(amount / total)}</span>
        </li>
      ))}
    </ol>
  );
}
