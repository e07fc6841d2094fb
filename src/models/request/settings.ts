import type { SharedV3ProviderOptions, SharedV3Warning } from '@ai-sdk/provider';
import type { ModelRequest } from '../../core/conversation.js';
import { isRecord, valueAt } from '../../core/json.js';

export interface WatchedOptions {
  options: SharedV3ProviderOptions;
  /** The paths of the options that have not been read, such as `openai.reasoningEfort`. */
  unread(): string[];
}

/**
 * A copy of `providerOptions` that notes what is read of it. A provider's package reads the options that it knows and
 * drops the others without a word, and exports no list of them.
 */
export function watchOptions(options: SharedV3ProviderOptions): WatchedOptions {
  const unread = new Set<string>();
  const watch = (value: unknown, prefix: string): unknown => {
    if (!isRecord(value)) return value;
    const copy = {};
    for (const [key, part] of Object.entries(value)) {
      const path = prefix + key;
      let watched: unknown;
      if (part !== undefined) unread.add(path);
      Object.defineProperty(copy, key, {
        enumerable: true,
        configurable: true,
        get() {
          unread.delete(path);
          watched ??= watch(part, `${path}.`);
          return watched;
        },
        set: (next) => Object.defineProperty(copy, key, { value: next, writable: true }),
      });
    }
    return copy;
  };
  return { options: watch(options, '') as SharedV3ProviderOptions, unread: () => [...unread] };
}

/** The user's own options that were not read, but for those that are meant for another of the task's models. */
export function unreadOptions(request: ModelRequest, watched: WatchedOptions, others: readonly string[]): string[] {
  const folded = (name: string): string => name.replace(/-chat$|-/g, '').toLowerCase();
  const isForAnother = (path: string): boolean => others.some((name) => folded(name) === folded(path));
  return watched
    .unread()
    .filter((path) => valueAt(request.providerOptions, path.split('.')) !== undefined && !isForAnother(path));
}

/** What the provider's package said about the user's own settings. It also warns of choices that Amends made. */
export function warningsAbout(request: ModelRequest, warnings: readonly SharedV3Warning[] = []): string[] {
  const names = [
    ...(request.temperature === undefined ? [] : ['temperature']),
    ...Object.values(request.providerOptions ?? {}).flatMap(Object.keys),
  ];
  return warnings
    .map((warning) =>
      'feature' in warning ? `${warning.feature}: ${warning.details ?? 'it is not supported'}` : warning.message,
    )
    .filter((text) => names.some((name) => text?.toLowerCase().includes(name.toLowerCase())));
}
