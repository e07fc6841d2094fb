/** The 95% interval of a share, by Wilson's method, which stays sound for small samples and for shares near 0 or 1. */
export function wilsonInterval(hits: number, total: number): [number, number] {
  const z = 1.96;
  const centre = (hits + z ** 2 / 2) / (total + z ** 2);
  const spread = (z * Math.sqrt((hits * (total - hits)) / total + z ** 2 / 4)) / (total + z ** 2);
  return [Math.max(0, centre - spread), Math.min(1, centre + spread)];
}

/** The mean and spread of a stream of numbers. */
export class Moments {
  constructor(
    readonly count = 0,
    readonly sum = 0,
    readonly squares = 0,
  ) {}

  with(value: number): Moments {
    return new Moments(this.count + 1, this.sum + value, this.squares + value ** 2);
  }

  /** The 95% interval of the sum of `more` further values, none of them negative, from the same source. */
  predictSum(more: number): [number, number] {
    const { count, sum, squares } = this;
    if (more === 0) return [0, 0];
    if (count < 2) return [0, Number.POSITIVE_INFINITY];
    const freedom = count - 1;
    // Student's t, to within 1%.
    const t = 1.96 + 2.37 / freedom + 3.2 / freedom ** 2 + 5.18 / freedom ** 4;
    const variance = Math.max(0, squares - sum ** 2 / count) / freedom;
    const [centre, spread] = [(more * sum) / count, t * Math.sqrt(variance * (more + more ** 2 / count))];
    return [Math.max(0, centre - spread), centre + spread];
  }
}
