import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface RunningProcess {
  pid: number;
  command: string;
}

/** The live processes whose command line contains `text`. Synchronous, so that an exit handler can call it. */
export function processesWith(text: string): RunningProcess[] {
  const all = process.platform === 'linux' ? fromProc() : fromListing();
  return all.filter(({ command }) => command.includes(text));
}

/** Ends a process at once, even a frozen one. */
export function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

// Slim containers have no `ps`.
function fromProc(): RunningProcess[] {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.flatMap((pid) => {
    try {
      return { pid, command: readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ') };
    } catch {
      return []; // It has just ended, or is hidden from this user.
    }
  });
}

function fromListing(): RunningProcess[] {
  const query = "Get-CimInstance Win32_Process | ForEach-Object { '{0} {1}' -f $_.ProcessId, $_.CommandLine }";
  const [program, args] =
    process.platform === 'win32'
      ? ['powershell.exe', ['-NoProfile', '-NonInteractive', '-Command', query]]
      : ['ps', ['-axww', '-o', 'pid=', '-o', 'command=']];
  const listing = execFileSync(program, args, { encoding: 'utf8', maxBuffer: Infinity, windowsHide: true });
  return [...listing.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, command = '']) => ({ pid: Number(pid), command }));
}
