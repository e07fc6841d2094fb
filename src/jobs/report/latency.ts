/** How long the model took over a reply, in milliseconds. */
export interface Latency {
  p50: number;
  p90: number;
  p99: number;
  max: number;
  /** Bins of equal width from 0. The last also holds the slowest 1%, however slow. */
  histogram: { fromMs: number; replies: number }[];
}

const MAX_BINS = 24;

/** Counts by the whole millisecond, so quantiles are exact and memory does not grow with the job. */
export class LatencyTally {
  readonly #counts = new Map<number, number>();
  #total = 0;

  add(durationMs: number): void {
    const ms = Math.max(0, Math.round(durationMs));
    this.#counts.set(ms, (this.#counts.get(ms) ?? 0) + 1);
    this.#total++;
  }

  summary(): Latency | null {
    if (this.#total === 0) return null;
    const sorted = [...this.#counts].sort(([a], [b]) => a - b);
    const quantile = (share: number): number => {
      let seen = 0;
      for (const [ms, replies] of sorted) {
        seen += replies;
        if (seen >= share * this.#total) return ms;
      }
      return 0;
    };
    const p99 = quantile(0.99);
    const width = roundWidth((p99 + 1) / MAX_BINS);
    const histogram = Array.from({ length: Math.floor(p99 / width) + 1 }, (_, at) => ({
      fromMs: at * width,
      replies: 0,
    }));
    for (const [ms, replies] of sorted) {
      const bin = histogram[Math.floor(Math.min(ms, p99) / width)];
      if (bin) bin.replies += replies;
    }
    return { p50: quantile(0.5), p90: quantile(0.9), p99, max: quantile(1), histogram };
  }
}

/** The first of 1, 2, 5, 10, 20 and so on that is at least `least`. */
function roundWidth(least: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
