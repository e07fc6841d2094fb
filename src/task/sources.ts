import { readFile, stat } from 'node:fs/promises';
import { createRequire, register } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** A task file and the project's files that it imports, at any depth, each with a stamp that an edit changes. */
export type Sources = ReadonlyMap<string, string>;

/** It may match in a comment too, which only watches one file more. */
const LOCAL_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]([./#][^'"]*)['"]/g;

/** The stamp of each file as Node first loaded it, and so as Node's caches hold it. */
const firstLoaded = new Map<string, string>();
let reloads = 0;

/** `resolveImport` gives the file URL of an import, if it has one. */
export async function findSources(
  path: string,
  resolveImport: (specifier: string, parentUrl: string) => string | undefined,
): Promise<Sources> {
  const sources = new Map([[path, await stampOf(path)]]);
  for (const file of sources.keys()) {
    if (!/\.[cm]?[jt]sx?$/.test(file)) continue;
    for (const [, specifier = ''] of (await readFile(file, 'utf8')).matchAll(LOCAL_IMPORT)) {
      const url = resolveImport(specifier, pathToFileURL(file).href);
      if (!url?.startsWith('file:') || url.includes('/node_modules/')) continue;
      sources.set(fileURLToPath(url), await stampOf(fileURLToPath(url)));
    }
  }
  return sources;
}

export async function haveChanged(sources: Sources): Promise<boolean> {
  for (const [file, stamp] of sources) if ((await stampOf(file)) !== stamp) return true;
  return false;
}

/** Makes the next import of these files read them from disk, if Node has an older copy of any. */
export function bypassOldCopies(sources: Sources): void {
  for (const [file, stamp] of sources) if (!firstLoaded.has(file)) firstLoaded.set(file, stamp);
  if ([...sources].every(([file, stamp]) => firstLoaded.get(file) === stamp)) return;

  for (const file of sources.keys()) delete createRequire(file).cache[file];
  // An ES module can never be unloaded, but under another URL it is another module.
  const hook = `
    const urls = ${JSON.stringify([...sources.keys()].map((file) => pathToFileURL(file).href))};
    export async function resolve(specifier, context, next) {
      const resolved = await next(specifier, context);
      const [url] = resolved.url.split('?');
      return urls.includes(url) ? { ...resolved, url: url + '?reload=${++reloads}' } : resolved;
    }`;
  register(`data:text/javascript,${encodeURIComponent(hook)}`);
}

export async function stampOf(file: string): Promise<string> {
  const stats = await stat(file).catch(() => undefined);
  return `${stats?.mtimeMs} ${stats?.size}`;
}
