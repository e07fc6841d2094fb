import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { distPath } from '../../src/engine/package-root.js';
import { cleanEnv } from './programs.js';

export interface Footprint {
  seconds: number;
  cpuSeconds: number;
  /** Peak resident memory. */
  megabytes: number;
}

const SCRIPT = `
  const [path, dataDir, method, args] = JSON.parse(process.argv[1]);
  require(path).connect({ dataDir, ledgerUrl: '' }).then(async (client) => {
    await client[method](...args);
    await client.close();
    // On Linux, maxRSS starts from the size of the parent.
    const status = process.platform === 'linux' ? require('fs').readFileSync('/proc/self/status', 'utf8') : '';
    const kilobytes = /VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS;
    const { user, system } = process.cpuUsage();
    console.log(JSON.stringify({ megabytes: kilobytes / 1024, cpuSeconds: (user + system) / 1e6 }));
  });`;

/** Calls a method of the built client in a new process. Its start-up counts. */
export async function callClient(
  dataDir: string,
  method: string,
  args: unknown[],
  signal?: AbortSignal,
): Promise<Footprint> {
  const call = JSON.stringify([distPath('src', 'client', 'index.js'), dataDir, method, args]);
  const startedAt = performance.now();
  const argv = ['--input-type=commonjs', '-e', SCRIPT, call];
  const { stdout } = await promisify(execFile)(process.execPath, argv, { env: cleanEnv(), signal });
  return { ...JSON.parse(stdout), seconds: (performance.now() - startedAt) / 1000 };
}
