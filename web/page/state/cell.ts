import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside any component. */
export class Cell<Value> {
  readonly #watchers = new Set<(value: Value) => void>();

  constructor(private current: Value) {}

  get value(): Value {
    return this.current;
  }

  set(value: Value): void {
    this.current = value;
    for (const watcher of this.#watchers) watcher(value);
  }

  watch(watcher: (value: Value) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }
}

export function useCell<Value>(cell: Cell<Value>): Value {
  const [, setValue] = useState(cell.value);
  useLayoutEffect(() => cell.watch(setValue), [cell]);
  return cell.value;
}
