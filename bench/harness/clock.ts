/** Milliseconds on the system's monotonic clock, which all processes share. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export function secondsBetween(from: number, to: number): number {
  return (to - from) / 1000;
}
