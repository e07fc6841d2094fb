/** Two methods, A and B, tried on the same rows. Only the rows that one got right and the other wrong tell them apart. */
export interface PairedTest {
  /** Rows that only that side got right. */
  onlyA: number;
  onlyB: number;
  /** The chance of a split this uneven if neither is better: McNemar's exact test, two-sided. */
  pValue: number;
  /** B's accuracy less A's, and its 95% interval. */
  difference: number;
  interval: [number, number];
  /** Null unless `pValue` is under 0.05. */
  better: 'a' | 'b' | null;
  /** How many more rows would show a difference of this size four times in five. Null if it is clear, or there is none. */
  moreRows: number | null;
}

const SIGNIFICANCE = 0.05;
/** Normal quantiles, for that significance and for 80% power. */
const Z_SIGNIFICANCE = 1.96;
const Z_POWER = 0.8416;

export function pairedTest(rows: number, onlyA: number, onlyB: number): PairedTest {
  const pValue = Math.min(1, 2 * fairCoinTail(Math.min(onlyA, onlyB), onlyA + onlyB));
  const difference = rows === 0 ? 0 : (onlyB - onlyA) / rows;
  const better = pValue >= SIGNIFICANCE ? null : onlyB > onlyA ? 'b' : 'a';
  const moreRows = better || difference === 0 ? null : moreRowsFor(rows, (onlyA + onlyB) / rows, difference);
  return { onlyA, onlyB, pValue, difference, interval: intervalOf(rows, onlyA, onlyB), better, moreRows };
}

/** The chance of at most `heads` in `tosses`. It sums in logarithms, as 2 to the power of `tosses` overflows. */
function fairCoinTail(heads: number, tosses: number): number {
  let logChance = -tosses * Math.LN2;
  let total = Math.exp(logChance);
  for (let count = 1; count <= heads; count++) {
    logChance += Math.log((tosses - count + 1) / count);
    total += Math.exp(logChance);
  }
  return total;
}

/** Bonett and Price's interval, which adds one row to each side and so holds for small counts. */
function intervalOf(rows: number, onlyA: number, onlyB: number): [number, number] {
  const [a, b] = [(onlyA + 1) / (rows + 2), (onlyB + 1) / (rows + 2)];
  const spread = Z_SIGNIFICANCE * Math.sqrt((a + b - (b - a) ** 2) / (rows + 2));
  return [Math.max(-1, b - a - spread), Math.min(1, b - a + spread)];
}

/** Connor's sample size, to two digits. The exact test is stricter than it assumes, hence the continuity term. */
function moreRowsFor(rows: number, discordant: number, difference: number): number {
  const spread = Z_SIGNIFICANCE * Math.sqrt(discordant) + Z_POWER * Math.sqrt(discordant - difference ** 2);
  const needed = (spread / difference) ** 2 + 2 / Math.abs(difference);
  return Number(Math.max(1, Math.ceil(needed - rows)).toPrecision(2));
}
