import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Scope } from './scope.js';

/** Outside Linux each sample costs a process. */
const SAMPLE_MS = process.platform === 'linux' ? 100 : 2000;

/** Follows a process until the scope ends. The result gives its highest resident memory so far, in bytes. */
export function watchMemory(scope: Scope, pidOf: () => number | undefined): () => number {
  let peak = 0;
  const sampling = setInterval(() => {
    const pid = pidOf();
    try {
      if (pid) peak = Math.max(peak, residentBytes(pid) || 0);
    } catch {
      // It has just ended.
    }
  }, SAMPLE_MS);
  scope.defer(() => clearInterval(sampling));
  return () => peak || Number.NaN;
}

/** Linux and Windows keep the peak themselves. Elsewhere this is the present figure. */
function residentBytes(pid: number): number {
  const ask = (program: string, ...args: string[]): number => Number(execFileSync(program, args, { stdio: 'pipe' }));
  if (process.platform === 'linux')
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024;
  if (process.platform === 'win32')
    return ask('powershell.exe', '-NoProfile', '-Command', `(Get-Process -Id ${pid}).PeakWorkingSet64`);
  return ask('ps', '-o', 'rss=', '-p', String(pid)) * 1024;
}

export function folderBytes(folder: string): number {
  return readdirSync(folder, { withFileTypes: true }).reduce((sum, entry) => {
    const path = join(folder, entry.name);
    return sum + (entry.isDirectory() ? folderBytes(path) : statSync(path).size);
  }, 0);
}
