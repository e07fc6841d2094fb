import { readFileSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Jiti, ModuleCache } from 'jiti';

/** A task file and the project's files that it imports, at any depth, each with a stamp that an edit changes. */
export type Sources = ReadonlyMap<string, string>;

/** It may match in a comment too, which only watches one file more. */
const LOCAL_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]([./#][^'"]*)['"]/g;

const MODULE_SYNTAX = /^\s*(?:import\s*[\w{*'"]|export\b)/m;

/** The stamp of each file as Node first loaded it, and so as Node's caches hold it. */
const firstLoaded = new Map<string, string>();

/** `resolveImport` gives the file URL of an import, if it has one. */
export async function findSources(
  path: string,
  resolveImport: (specifier: string, parentUrl: string) => string | undefined,
): Promise<Sources> {
  const sources = new Map([[path, await stampOf(path)]]);
  for (const file of sources.keys()) {
    if (!/\.[cm]?[jt]sx?$/.test(file)) continue;
    for (const specifier of localImportsIn(await readFile(file, 'utf8'))) {
      const url = resolveImport(specifier, pathToFileURL(file).href);
      if (!url?.startsWith('file:') || url.includes('/node_modules/')) continue;
      sources.set(fileURLToPath(url), await stampOf(fileURLToPath(url)));
    }
  }
  return sources;
}

export function localImportsIn(source: string): string[] {
  return Array.from(source.matchAll(LOCAL_IMPORT), ([, specifier = '']) => specifier);
}

export async function haveChanged(sources: Sources): Promise<boolean> {
  for (const [file, stamp] of sources) if ((await stampOf(file)) !== stamp) return true;
  return false;
}

/** Imports a task file and its sources as they are on disk now, even if Node has an older copy of any. */
export async function importFresh(jiti: Jiti, path: string, sources: Sources): Promise<unknown> {
  for (const [file, stamp] of sources) if (!firstLoaded.has(file)) firstLoaded.set(file, stamp);
  if ([...sources].every(([file, stamp]) => firstLoaded.get(file) === stamp)) return jiti.import(path);

  // jiti reads TypeScript anew each time, but leaves JavaScript to Node, which never forgets what it has imported. So
  // jiti's cache is given an entry for each such file, which evaluates the file when it is first asked for.
  const cache: ModuleCache = {};
  for (const filename of sources.keys()) {
    delete createRequire(filename).cache[filename];
    if (!/\.[cm]?js$/.test(filename)) continue;
    const set = (value: unknown): unknown => Object.defineProperty(cache, filename, { value });
    const get = (): unknown => {
      const source = readFileSync(filename, 'utf8');
      const isModule = MODULE_SYNTAX.test(source);
      return { exports: jiti.evalModule(source, { filename, cache, async: isModule, forceTranspile: isModule }) };
    };
    Object.defineProperty(cache, filename, { get, set, configurable: true });
  }
  return jiti.evalModule(await readFile(path, 'utf8'), { filename: path, cache, async: true, forceTranspile: true });
}

export async function stampOf(file: string): Promise<string> {
  const stats = await stat(file).catch(() => undefined);
  return `${stats?.mtimeMs} ${stats?.size}`;
}
