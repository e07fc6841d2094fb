import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CONDA_CLIENTS } from '../../src/engine/install.js';
import { cacheDir, findOnPath } from '../../src/engine/program.js';

/** The conda-forge package that holds each program. */
const PACKAGES = { ollama: 'ollama', 'llama-server': 'llama.cpp', 'llama-quantize': 'llama.cpp' };
export type ProgramName = keyof typeof PACKAGES;

/** The path of a program, on PATH or in the cache. Installs nothing. */
export function findProgram(name: ProgramName): string | undefined {
  return findOnPath(name) ?? [cachedPath(name)].find(existsSync);
}

/** Like `findProgram`, but installs a missing program into the cache, from conda-forge. */
export async function ensureProgram(name: ProgramName): Promise<string> {
  const found = findProgram(name);
  if (found) return found;
  const conda = CONDA_CLIENTS.map((client) => findOnPath(client)).find(Boolean);
  if (!conda)
    throw new Error(`${name} is not on PATH. Install ${PACKAGES[name]}, or install micromamba and run this again.`);
  console.error(`Installing ${PACKAGES[name]} from conda-forge into ${prefixOf(name)}. This happens once.`);
  // Left to choose, conda takes a CUDA build of several gigabytes on Linux.
  const spec = process.platform === 'linux' ? `${PACKAGES[name]}=*=cpu*` : PACKAGES[name];
  await runProgram(conda, [
    'create',
    '-y',
    '-q',
    '-p',
    prefixOf(name),
    '--override-channels',
    '-c',
    'conda-forge',
    spec,
  ]);
  return cachedPath(name);
}

/** Runs a program to its end. A failure rejects with what it wrote to stderr. */
export async function runProgram(path: string, args: string[], env = process.env): Promise<void> {
  await promisify(execFile)(path, args, { env, maxBuffer: 2 ** 26 });
}

/** A prefix for each package: in a shared one Ollama loads llama.cpp's ggml library, and crashes. */
function prefixOf(name: ProgramName): string {
  return join(cacheDir(), 'programs', PACKAGES[name]);
}

function cachedPath(name: ProgramName): string {
  return join(prefixOf(name), 'bin', name);
}
