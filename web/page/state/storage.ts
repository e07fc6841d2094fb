// A browser may refuse storage, or have no room left. The page then works on, and forgets at the next reload.
const unsaved = new Map<string, unknown>();

export function recall<Value>(key: string): Value | undefined {
  if (unsaved.has(key)) return unsaved.get(key) as Value;
  try {
    const text = localStorage.getItem(`amends.${key}`);
    return text === null ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `undefined` forgets. */
export function remember(key: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(`amends.${key}`);
    else localStorage.setItem(`amends.${key}`, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}
