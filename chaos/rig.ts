import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { distPath } from '../src/engine/package-root.js';
import { Server } from '../src/engine/server.js';
import { openLedgerOf } from '../src/jobs/backend.js';
import type { Db } from '../src/ledger/tables.js';
import { Clients, TOKEN } from './clients.js';
import { KEY_PREFIX, marksIn } from './model.js';

/** One process of Amends, from its start to its end. */
export interface Life {
  /** The command's name, or the role of a standing process. */
  role: string;
  startedAt: number;
  killedAt?: number;
  /** Where it serves HTTP, once it does. */
  url?: string;
  /** Set if it ended by itself. */
  exit?: { code: number | null; lastWords: string };
}

export interface Running {
  life: Life;
  child: ChildProcess;
  gone: Promise<void>;
  /** What it has been asked over HTTP, and has yet to answer. */
  requests: string[];
}

/**
 * The `amends` commands in a scratch folder, and the Temporal server that they start there. These are the only
 * processes that it signals.
 */
export class Rig {
  readonly dataDir: string;
  readonly lives: Life[] = [];
  readonly running = new Set<Running>();
  readonly clients = new Clients(this);
  readonly #engine: Server;
  readonly #logFile: string;

  constructor(
    readonly dir: string,
    readonly ledgerUrl: string,
  ) {
    this.dataDir = join(dir, '.amends');
    this.#logFile = join(dir, 'worker.log');
    this.#engine = new Server(this.dataDir);
  }

  /** Undefined unless the process is alive and bears this data directory's label. */
  get enginePid(): number | undefined {
    const record = this.#engine.recorded();
    return record && this.#engine.isRunning(record) ? record.pid : undefined;
  }

  start(role: string, args: string[], environment: (life: number) => NodeJS.ProcessEnv): Running {
    const life: Life = { role, startedAt: Date.now() };
    const number = this.lives.push(life);
    // No cluster, ledger, key or proxy of whoever runs this may reach the command.
    const theirs = /^(npm_|TEMPORAL_|OTEL_)|_(API_KEY|BASE_URL|PROXY)$/i;
    const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !theirs.test(name)));
    const ours = { AMENDS_LEDGER_URL: this.ledgerUrl, AMENDS_REVIEW_TOKEN: TOKEN };
    const env = { ...inherited, ...ours, ...environment(number) };
    const child = spawn(process.execPath, [distPath('cli', 'main.js'), ...args], { cwd: this.dir, env });
    this.note(`start ${number}: ${role}`);

    let said = '';
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text: string) => {
        said += text;
        appendFileSync(this.#logFile, text);
        life.url ??= /Review page: (http:\/\/127\.0\.0\.1:\d+)\//.exec(said)?.[1];
      });
    const gone = once(child, 'close').then(([code, signal]) => {
      if (signal !== 'SIGKILL') life.exit = { code, lastWords: said.slice(-600).trim() };
      this.running.delete(started);
    });
    const started: Running = { life, child, gone, requests: [] };
    this.running.add(started);
    return started;
  }

  async kill({ life, child, gone }: Running): Promise<void> {
    life.killedAt = Date.now();
    child.kill('SIGKILL');
    await gone;
  }

  async killEngine(): Promise<void> {
    this.signalEngine('SIGKILL');
    if (this.running.size === 0) await this.#engine.halt();
  }

  signalEngine(signal: NodeJS.Signals): void {
    try {
      const pid = this.enginePid;
      if (pid) process.kill(pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  async read<T>(query: (db: Db) => Promise<T>): Promise<T> {
    const ledger = await openLedgerOf({ dataDir: this.dataDir, ledgerUrl: this.ledgerUrl, create: false });
    return query(ledger.read).finally(() => ledger.close());
  }

  /** The marks of the replies that the ledger holds. */
  async recordedMarks(): Promise<string[]> {
    const rows = await this.read((db) => db.selectFrom('calls').select('reply').execute());
    return rows.flatMap(({ reply }) => marksIn(reply));
  }

  /** The processes that have claimed calls. */
  async callerPids(): Promise<number[]> {
    const rows = await this.read((db) =>
      db.selectFrom('claims').innerJoin('workers', 'workers.id', 'claims.worker').select('pid').execute(),
    );
    return rows.map(({ pid }) => pid);
  }

  /** PostgreSQL compresses long values, so a search of its files could miss one. */
  async tablesWithKey(): Promise<string[]> {
    if (!this.ledgerUrl) return [];
    const { rows } = await this.read((db) =>
      sql<{ name: string }>`
        SELECT tablename AS name FROM pg_tables WHERE schemaname = 'amends'
        AND table_to_xml(format('amends.%I', tablename)::regclass, false, false, '')::text LIKE ${`%${KEY_PREFIX}%`}
      `.execute(db),
    );
    return rows.map(({ name }) => `The table ${name}`);
  }

  filesWithKey(): string[] {
    return readdirSync(this.dir, { recursive: true, encoding: 'utf8' }).filter((name) => {
      const path = join(this.dir, name);
      return statSync(path).isFile() && readFileSync(path).includes(KEY_PREFIX);
    });
  }

  note(event: string): void {
    appendFileSync(this.#logFile, `--- ${new Date().toISOString()} ${event}\n`);
  }

  async close(): Promise<void> {
    this.clients.stop();
    await Promise.all([...this.running].map((each) => this.kill(each)));
    await this.killEngine();
  }
}
