import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { startModelServer } from '../../src/testing.js';
import { scratch } from './scratch.js';
import { readJsonLines } from './shared-data.js';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** A test's command is too brief to gain from optimising its code, or from collecting its garbage often. */
const BRIEF = ['--no-opt', '--single-threaded-gc', '--min-semi-space-size=32', '--initial-old-space-size=256'];
const CODE_CACHE = ['--require', fileURLToPath(new URL('code-cache.cjs', import.meta.url))];

/** No key or ledger of the person who runs the tests may reach a command under test. */
const cleanEnv = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|AMENDS_LEDGER)|_(API_KEY|BASE_URL)$/.test(name)),
  );

/** A user's folder, in which the built CLI runs. All that it starts is ended with the calling test. */
export function project(files = {}, projectEnv = {}) {
  const dir = scratch();
  const running = new Set();
  const write = (name, content) => writeFileSync(join(dir, name), asText(name, content));
  for (const [name, content] of Object.entries(files)) write(name, content);

  const enginePid = () => {
    const record = join(dir, '.amends', 'engine', 'server.json');
    return existsSync(record) ? JSON.parse(readFileSync(record, 'utf8')).pid : undefined;
  };

  function start(args, { env = {}, input = '' } = {}) {
    const child = spawn(process.execPath, [...BRIEF, ...CODE_CACHE, CLI, ...args], {
      cwd: dir,
      env: { ...cleanEnv(), ...projectEnv, ...env },
    });
    const output = { stdout: '', stderr: '' };
    const changes = new EventEmitter();
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
        changes.emit('change');
      });
    child.stdin.on('error', () => {}).end(input);
    let over = false;
    const exited = once(child, 'close').then(([code]) => {
      over = true;
      running.delete(command);
      changes.emit('change');
      return {
        code,
        ...output,
        json: args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined,
      };
    });
    const command = {
      pid: child.pid,
      output,
      exited,
      kill: (signal = 'SIGKILL') => child.kill(signal),
      /** The first match in its output, once there is one. */
      async said(pattern) {
        for (;;) {
          const match = pattern.exec(output.stdout + output.stderr);
          if (match) return match;
          if (over) throw new Error(`The command ended without saying ${pattern}:\n${output.stdout}${output.stderr}`);
          await once(changes, 'change');
        }
      },
    };
    running.add(command);
    return command;
  }

  onTestFinished(async () => {
    for (const command of running) command.kill();
    await Promise.allSettled([...running].map(({ exited }) => exited));
    const pid = enginePid();
    if (pid && isRunning(pid)) process.kill(pid, 'SIGKILL');
  });

  const amends = (...args) => start(args).exited;
  const folder = {
    dir,
    dataDir: join(dir, '.amends'),
    write,
    start,
    amends,
    enginePid,
    /** What a command prints under `--json`. It must succeed. */
    async json(...args) {
      const { code, json, stderr } = await amends(...args, '--json');
      if (code !== 0) throw new Error(`amends ${args.join(' ')} exited ${code}:\n${stderr}`);
      return json;
    },
    async results(job) {
      await folder.json('export', job, '--out', 'exported.jsonl');
      return readJsonLines(join(dir, 'exported.jsonl'));
    },
  };
  return folder;
}

/** The simulated model over HTTP, closed with the calling test. `flags` point a command at it. */
export async function modelServer(options = {}) {
  const server = await startModelServer(options);
  onTestFinished(() => server.close());
  return { ...server, flags: ['--model', 'openai-compatible/simulated', '--base-url', server.url] };
}

/** The first truthy result of `read`, for state that gives no event to wait on, such as another process's ledger. */
export async function until(read) {
  for (;;) {
    const value = await read();
    if (value) return value;
    await sleep(50);
  }
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function asText(name, content) {
  if (typeof content === 'string' || content instanceof Uint8Array) return content;
  return name.endsWith('.jsonl') ? content.map((row) => `${JSON.stringify(row)}\n`).join('') : JSON.stringify(content);
}
