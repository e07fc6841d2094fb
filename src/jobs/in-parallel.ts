/** Runs `work` on every element, at most `limit` at a time, and gives the results in order. */
export async function inParallel<T, R>(
  elements: readonly T[],
  limit: number,
  work: (element: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const queue = elements.entries();
  const drain = async (): Promise<void> => {
    for (const [at, element] of queue) results[at] = await work(element);
  };
  await Promise.all(Array.from({ length: Math.min(limit, elements.length) }, drain));
  return results;
}
