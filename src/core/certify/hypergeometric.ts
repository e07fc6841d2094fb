/** A sample of `size` items, drawn without replacement from `population`. */
export interface Draw {
  population: number;
  size: number;
}

/** The probability that the sample holds at most `found` of `marked` given items. */
export function chanceOfAtMost(found: number, marked: number, { population, size }: Draw): number {
  const unmarked = population - marked;
  const [fewest, most] = [Math.max(0, size - unmarked), Math.min(size, marked)];
  if (found < fewest) return 0;
  if (found >= most) return 1;
  // Terms shrink away from the mean, so the sum starts at the largest and stops when the rest cannot matter.
  if (found > (size * marked) / population) return 1 - chanceOfAtMost(size - found - 1, unmarked, { population, size });

  let term = Math.exp(logChoose(marked, found) + logChoose(unmarked, size - found) - logChoose(population, size));
  let sum = term;
  for (let count = found; count > fewest && term > sum * Number.EPSILON; count--) {
    term *= (count * (unmarked - size + count)) / ((marked - count + 1) * (size - count + 1));
    sum += term;
  }
  return sum;
}

/** An upper bound on the marked items in the population, given those `found`. It is too low with probability `risk`. */
export function mostMarked(found: number, draw: Draw, risk: number): number {
  return firstWhere(found, draw.population, (marked) => chanceOfAtMost(found, marked + 1, draw) <= risk);
}

/** The least whole number from `low` for which a rising condition holds, or `high` if there is none below it. */
export function firstWhere(low: number, high: number, holds: (value: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

function logChoose(total: number, chosen: number): number {
  return logFactorial(total) - logFactorial(chosen) - logFactorial(total - chosen);
}

/** From 30 on, Stirling's series is as precise as a double. */
function logFactorial(n: number): number {
  if (n < 2) return 0;
  if (n < 30) return Math.log(n) + logFactorial(n - 1);
  const series = 1 / (12 * n) - 1 / (360 * n ** 3) + 1 / (1260 * n ** 5) - 1 / (1680 * n ** 7);
  return n * Math.log(n) - n + Math.log(2 * Math.PI * n) / 2 + series;
}
