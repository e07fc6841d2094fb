import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.js';
import { makePrivateFolder } from '../resilience/data-dir.js';
import { thisHost } from '../resilience/liveness.js';
import { type Access, needsKey, setAccess } from './access.js';
import type { Ports } from './loopback.js';
import { kill, processesWith, type RunningProcess } from './processes.js';
import { serverArguments, serverEnvironment } from './settings.js';

/** What `server.json` holds. */
export interface ServerRecord extends Ports {
  pid: number;
  host: string;
}

const DATABASE = 'temporal.db';
const LABEL = 'amends.engine';
const POLL_MS = 5;

/**
 * The Temporal server of one data directory, and its files. Callers that change anything hold `controlLock`.
 *
 * A server is known by a label on its command line and never by a recorded pid alone, which may since have gone to
 * a stranger, or have been copied along with the folder.
 */
export class Server {
  readonly controlLock: string;
  readonly usersLock: string;
  readonly logFile: string;
  readonly #folder: string;
  readonly #recordFile: string;
  readonly #database: string;
  /** Exists until the database has served once. Temporal cannot start on one whose creation was cut short. */
  readonly #unfinished: string;
  /** The folder by path and by inode. Matching only one means that it was moved or replaced under its server. */
  readonly #marks: string[];

  constructor(dataDir: string) {
    const folder = fs.realpathSync.native(makePrivateFolder(dataDir, 'engine'));
    const { dev, ino } = fs.statSync(folder, { bigint: true });
    this.#marks = [folder, `${dev}:${ino}`].map((text) => createHash('sha256').update(text).digest('hex').slice(0, 16));
    this.#folder = folder;
    this.#recordFile = join(folder, 'server.json');
    this.#database = join(folder, DATABASE);
    this.#unfinished = `${this.#database}.unfinished`;
    this.controlLock = join(folder, 'control.lock');
    this.usersLock = join(folder, 'leases.lock');
    this.logFile = join(folder, 'server.log');
  }

  /** The last server started here, dead or alive. */
  recorded(): ServerRecord | undefined {
    try {
      const record: ServerRecord = JSON.parse(fs.readFileSync(this.#recordFile, 'utf8'));
      return [record.pid, record.port].every(Number.isInteger) ? record : undefined;
    } catch {
      return undefined;
    }
  }

  isRunning(record: ServerRecord): boolean {
    const label = this.#marks.join('-');
    return this.#processes().some(({ pid, command }) => pid === record.pid && command.includes(label));
  }

  /** Who may use the server on these ports. It is put on record, if it is not yet. */
  access({ uiPort }: Ports): Access {
    const path = join(this.#folder, 'access.json');
    if (!fs.existsSync(path) && needsKey(this.#database))
      throw new UsageError(
        `${path} is missing, and the engine's workflows cannot be read without it. Put it back, or delete the folder ${this.#folder}: the work then goes on from the ledger.`,
      );
    return setAccess(path, uiPort !== undefined);
  }

  /** Starts a server in place of any other that has this folder. It does not answer yet when this resolves. */
  async start(program: string, ports: Ports, env: NodeJS.ProcessEnv): Promise<ServerRecord> {
    await this.halt();
    this.#prepareDatabase();
    this.access(ports);
    if (fs.existsSync(this.logFile)) fs.renameSync(this.logFile, join(this.#folder, 'server.previous.log'));
    const log = fs.openSync(this.logFile, 'a');
    try {
      // The database goes by its bare name: Temporal puts it into a URL unescaped, where `#`, `?` and `%` would mislead.
      const args = serverArguments(DATABASE, ports, { [LABEL]: `${this.#marks.join('-')} ${this.#folder}` });
      const child = spawn(program, args, {
        // As a working directory, the folder keeps its inode from being reused while the server lives.
        cwd: this.#folder,
        env: serverEnvironment(env),
        stdio: ['ignore', log, log],
        detached: true,
        windowsHide: true,
      });
      await once(child, 'spawn');
      child.unref();
      const record = { pid: child.pid as number, port: ports.port, uiPort: ports.uiPort, host: thisHost() };
      fs.writeFileSync(`${this.#recordFile}.new`, `${JSON.stringify(record)}\n`);
      fs.renameSync(`${this.#recordFile}.new`, this.#recordFile);
      return record;
    } finally {
      fs.closeSync(log);
    }
  }

  /** Call once the server has answered, and before anyone uses it. */
  keepDatabase(): void {
    fs.rmSync(this.#unfinished, { force: true });
  }

  /** Kills without waiting. Every commit is already on disk, so a graceful stop would add seconds and save nothing. */
  kill(): number {
    const running = this.#processes();
    for (const { pid } of running) kill(pid);
    return running.length;
  }

  async halt(): Promise<void> {
    while (this.kill() > 0) await sleep(POLL_MS);
  }

  forget(): void {
    fs.rmSync(this.#recordFile, { force: true });
  }

  /** The end of the log, which says why a server died. */
  lastError(): string {
    const lines = fs.readFileSync(this.logFile, 'utf8').trim().split('\n');
    const cause = lines.findLast((line) => /^(Error|panic):/.test(line)) ?? lines.at(-1);
    // Go wraps an error in its callers' words, so the root cause comes last.
    return cause?.replace(/^.+(?=.{300}$)/, '…') || 'it printed nothing';
  }

  #processes(): RunningProcess[] {
    return processesWith(`${LABEL}=`).filter(({ command }) => this.#marks.some((mark) => command.includes(mark)));
  }

  #prepareDatabase(): void {
    const sizeOf = (path: string): number => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (sizeOf(this.#database) > 0 && !fs.existsSync(this.#unfinished)) return;
    fs.writeFileSync(this.#unfinished, '');
    for (const suffix of ['', '-wal', '-shm', '-journal']) fs.rmSync(this.#database + suffix, { force: true });
  }
}
