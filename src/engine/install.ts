import { execFile } from 'node:child_process';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { UsageError } from '../core/errors.js';
import { messageOf } from '../core/text.js';
import { withLock } from './lock.js';

const WINDOWS = process.platform === 'win32';
const EXE = WINDOWS ? '.exe' : '';
export const PROGRAM = `temporal${EXE}`;
export const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'].map((name) => name + EXE);

const STAGING = 'installing-';
const STEP_TIMEOUT_MS = 10 * 60_000;
const SILENCE_TIMEOUT_MS = 30_000;

interface InstallOptions {
  cacheDir: string;
  /** Paths of the conda clients to try, best first. */
  condaClients: string[];
  downloadUrl?: string;
  env: NodeJS.ProcessEnv;
  log?(message: string): void;
}

interface Source {
  name: string;
  /** Leaves the program at `PROGRAM` in the given empty folder. */
  fetchInto(folder: string): Promise<void>;
}

/** Installs the program into the cache and returns its path. It appears there whole and working, or not at all. */
export async function install(options: InstallOptions): Promise<string> {
  const { cacheDir, log } = options;
  const target = join(cacheDir, PROGRAM);
  try {
    await mkdir(cacheDir, { recursive: true });
    await withLock(join(cacheDir, 'install.lock'), async () => {
      if (existsSync(target)) return;
      const failures: string[] = [];
      for (const source of sources(options)) {
        log?.(`Installing Temporal from ${source.name} into ${cacheDir}. This happens once.`);
        try {
          return await installFrom(source, options);
        } catch (error) {
          failures.push(`${source.name}: ${messageOf(error)}`);
        }
      }
      throw new Error(failures.join('\n  '));
    });
    return target;
  } catch (cause) {
    throw new UsageError(
      `Temporal could not be installed into ${cacheDir}:\n  ${messageOf(cause)}\n` +
        'Install the Temporal CLI (`brew install temporal`, `conda install -c conda-forge temporalio-cli`, or see ' +
        'https://docs.temporal.io/cli), then put it on PATH or set AMENDS_TEMPORAL_PATH. ' +
        'To use a server that you already have, set TEMPORAL_ADDRESS.',
      { cause },
    );
  }
}

async function installFrom(source: Source, { cacheDir, env }: InstallOptions): Promise<void> {
  const folder = await mkdtemp(join(cacheDir, STAGING));
  try {
    await source.fetchInto(folder);
    await run(join(folder, PROGRAM), ['--version'], env);
    await rename(join(folder, PROGRAM), join(cacheDir, PROGRAM));
  } finally {
    // Also clears what killed installs left behind.
    const leftovers = (await readdir(cacheDir)).filter((name) => name.startsWith(STAGING));
    await Promise.allSettled(leftovers.map((name) => rm(join(cacheDir, name), { recursive: true, force: true })));
  }
}

function sources({ condaClients, downloadUrl, env }: InstallOptions): Source[] {
  const url = downloadUrl || officialUrl();
  return [
    ...condaClients.map((client) => ({
      name: `conda-forge (${basename(client)})`,
      fetchInto: (folder: string) => fromConda(client, folder, env),
    })),
    { name: new URL(url).host, fetchInto: (folder) => fromArchive(url, folder, env) },
  ];
}

function officialUrl(): string {
  const platform = WINDOWS ? 'windows' : process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  return `https://temporal.download/cli/archive/latest?platform=${platform}&arch=${arch}`;
}

async function fromConda(client: string, folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const prefix = join(folder, 'prefix');
  await run(
    client,
    ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'temporalio-cli'],
    env,
  );
  const program = ['bin', 'Library/bin', 'Scripts'].map((bin) => join(prefix, bin, PROGRAM)).find(existsSync);
  if (!program) throw new Error(`the package holds no ${PROGRAM}`);
  // It is one self-contained file, so it needs nothing else from the prefix.
  await rename(program, join(folder, PROGRAM));
}

async function fromArchive(url: string, folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { EnvHttpProxyAgent, interceptors, request } = await import('undici');
  const agent = new EnvHttpProxyAgent({ headersTimeout: SILENCE_TIMEOUT_MS, bodyTimeout: SILENCE_TIMEOUT_MS });
  const archive = join(folder, 'archive');
  try {
    const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 5 }));
    const { statusCode, body } = await request(url, { dispatcher });
    if (statusCode !== 200) {
      await body.dump();
      throw new Error(`HTTP ${statusCode}`);
    }
    await pipeline(body, createWriteStream(archive));
  } finally {
    await agent.destroy();
  }
  // The Windows archive is a zip, which that system's own tar reads and Git's, often first on PATH, does not.
  const tar = WINDOWS ? join(env.SystemRoot ?? 'C:\\Windows', 'System32', 'tar.exe') : 'tar';
  await run(tar, ['-xf', archive, '-C', folder, PROGRAM], env);
}

async function run(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  try {
    await promisify(execFile)(program, args, { env, timeout: STEP_TIMEOUT_MS, windowsHide: true });
  } catch (cause) {
    const lastLine = (cause as { stderr?: string }).stderr?.trim().split('\n').at(-1);
    throw new Error(lastLine || messageOf(cause).trim(), { cause });
  }
}
