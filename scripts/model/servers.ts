import { spawn } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { freePorts, LOOPBACK } from '../../src/engine/loopback.js';
import { ensureProgram, runProgram } from './programs.js';

export interface ServeOptions {
  /** Default: a free one. */
  port?: number;
  /** Default: the server's own choice. */
  threads?: number;
  /** Requests that are worked on together. The rest wait in the server's queue. */
  slots: number;
  /** The context window of each slot, in tokens. */
  window: number;
}

export interface Server {
  /** Its origin, with no path. */
  url: string;
  /** Rejects, with the server's last output, if it ends without `stop`. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

export interface ServedModel extends Server {
  /** What to give Amends as the model, and as its base URL. */
  model: string;
  baseUrl: string;
}

export interface Ollama extends Server {
  /** Adds a model, given the lines of its Modelfile. */
  create(name: string, modelfile: string[]): Promise<void>;
}

/** Each serves a GGUF file on loopback, and resolves once it answers. */
export const SERVERS = { 'llama-server': serveWithLlamaServer, ollama: serveWithOllama };
export type ServerName = keyof typeof SERVERS;

async function serveWithLlamaServer(gguf: string, options: ServeOptions): Promise<ServedModel> {
  const { port = (await freePorts()).port, threads, slots, window } = options;
  const name = basename(gguf, '.gguf');
  const flags = {
    model: gguf,
    alias: name,
    host: LOOPBACK,
    port,
    threads,
    parallel: slots,
    'ctx-size': slots * window,
  };
  const args = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, `${value}`]));
  const server = await start(await ensureProgram('llama-server'), args, process.env, port, /listening on/);
  return { ...server, model: `openai-compatible/${name}`, baseUrl: `${server.url}/v1` };
}

async function serveWithOllama(gguf: string, options: ServeOptions): Promise<ServedModel & Ollama> {
  const { port, threads, slots, window } = options;
  const name = basename(gguf, '.gguf');
  const settings = { OLLAMA_NUM_PARALLEL: `${slots}`, OLLAMA_CONTEXT_LENGTH: `${window}` };
  const ollama = await startOllama(join(dirname(gguf), 'ollama'), port, settings);
  try {
    await ollama.create(name, modelfile(gguf, threads));
  } catch (error) {
    await ollama.stop();
    throw error;
  }
  return { ...ollama, model: `ollama/${name}`, baseUrl: `${ollama.url}/v1` };
}

export function modelfile(gguf: string, threads?: number): string[] {
  return [`FROM "${gguf}"`, ...(threads ? [`PARAMETER num_thread ${threads}`] : [])];
}

/** Starts an Ollama that keeps all its files in `home`, apart from the user's own. */
export async function startOllama(home: string, port?: number, settings: NodeJS.ProcessEnv = {}): Promise<Ollama> {
  port ??= (await freePorts()).port;
  const program = await ensureProgram('ollama');
  const env = {
    ...process.env,
    ...settings,
    HOME: home,
    OLLAMA_MODELS: join(home, 'models'),
    OLLAMA_HOST: `${LOOPBACK}:${port}`,
    OLLAMA_NO_CLOUD: '1',
  };
  return {
    ...(await start(program, ['serve'], env, port, /Listening on/)),
    async create(name, modelfile) {
      await writeFile(join(home, 'Modelfile'), modelfile.join('\n'));
      await runProgram(program, ['create', name, '--file', join(home, 'Modelfile')], env);
    },
  };
}

const MAX_OUTPUT = 2000;

/** Waits for the program's own word that it is `ready`, since another program may be answering on the port. */
async function start(
  path: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  port: number,
  ready: RegExp,
): Promise<Server> {
  const child = spawn(path, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const kill = (): boolean => child.kill();
  process.once('exit', kill);

  let output = '';
  const listening = new Promise<void>((resolve) =>
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      if (ready.test(output + text)) resolve();
      output = (output + text).slice(-MAX_OUTPUT);
    }),
  );
  const ended = new Promise<void>((resolve, reject) =>
    child.once('error', reject).once('exit', (code, signal) => {
      process.off('exit', kill);
      if (child.killed) resolve();
      else reject(new Error(`${basename(path)} ended with ${signal ?? code}. Its last output:\n${output}`));
    }),
  );
  await Promise.race([listening, ended]);
  return {
    url: `http://${LOOPBACK}:${port}`,
    ended,
    async stop() {
      kill();
      await ended;
    },
  };
}
