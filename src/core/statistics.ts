/** The 95% interval of a share, by Wilson's method, which stays sound for small samples and for shares near 0 or 1. */
export function wilsonInterval(hits: number, total: number): [number, number] {
  const z = 1.96;
  const centre = (hits + z ** 2 / 2) / (total + z ** 2);
  const spread = (z * Math.sqrt((hits * (total - hits)) / total + z ** 2 / 4)) / (total + z ** 2);
  return [Math.max(0, centre - spread), Math.min(1, centre + spread)];
}
