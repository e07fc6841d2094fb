export function sum(numbers: readonly number[]): number {
  return sumBy(numbers, (each) => each);
}

export function sumBy<T>(list: readonly T[], amount: (element: T) => number): number {
  return list.reduce((total, element) => total + amount(element), 0);
}

/** The list in order, at most `size` elements at a time. */
export function* slicesOf<T>(list: readonly T[], size: number): Generator<T[]> {
  for (let at = 0; at < list.length; at += size) yield list.slice(at, at + size);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(elements: Iterable<T>, keyOf: (element: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const element of elements) addToGroup(groups, keyOf(element), element);
  return groups;
}

export function addToGroup<T, Key>(groups: Map<Key, T[]>, key: Key, element: T): void {
  const group = groups.get(key);
  if (group) group.push(element);
  else groups.set(key, [element]);
}
