import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { distPath, packageRoot } from '../src/engine/package-root.js';
import { Server } from '../src/engine/server.js';
import type { Life } from './evidence.js';
import { KEY_PREFIX, type Provider } from './provider.js';

export const REVIEW_TOKEN = 'a-token-for-the-chaos-reviewers';
const EXIT_PAUSED = 3;

/** Small, so that a run meets its budget again and again. */
const BUDGET_STEP_USD = 2;
/** How many rows that nobody has asked about each start finds. */
const ROWS_AHEAD = 60;

/**
 * `amends run --wait` in a scratch folder, and the Temporal server that it starts there. These two are the only
 * processes that it signals.
 */
export class Rig {
  readonly dataDir: string;
  readonly logFile: string;
  readonly inputIds: string[] = [];
  readonly lives: Life[] = [];
  /** The review server's address, while it is up. */
  reviewUrl: string | undefined;
  readonly #engine: Server;
  #worker: { child: ChildProcess; gone: Promise<void> } | undefined;
  #budgetUsd = BUDGET_STEP_USD;

  constructor(
    readonly dir: string,
    private readonly provider: Provider,
    readonly ledgerUrl: string,
  ) {
    this.dataDir = join(dir, '.amends');
    this.logFile = join(dir, 'worker.log');
    this.#engine = new Server(this.dataDir);
  }

  get running(): boolean {
    return this.#worker !== undefined;
  }

  /** Undefined unless the process is alive and bears this data directory's label. */
  get enginePid(): number | undefined {
    const record = this.#engine.recorded();
    return record && this.#engine.isAlive(record) ? record.pid : undefined;
  }

  /** Lengthens the input, so that the job lasts for as long as the faults do. Only while the worker is down. */
  addRows(): void {
    const asked = new Set(this.provider.calls.map(({ id }) => id)).size;
    while (this.inputIds.length < asked + ROWS_AHEAD) {
      const id = String(this.inputIds.length + 1);
      this.inputIds.push(id);
      appendFileSync(join(this.dir, 'rows.jsonl'), `${JSON.stringify({ id })}\n`);
    }
  }

  start(): void {
    const life: Life = { budgetUsd: this.#budgetUsd, atWork: false };
    const number = this.lives.push(life);
    const task = join(packageRoot(), 'chaos', 'task.ts');
    const flags = ['--wait', '--base-url', this.provider.url, '--budget', String(life.budgetUsd)];
    const child = spawn(process.execPath, [distPath('cli', 'main.js'), 'run', task, 'rows.jsonl', ...flags], {
      cwd: this.dir,
      env: this.#environment(number),
    });
    this.note(`start ${number}`);

    let said = '';
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text: string) => {
        said += text;
        appendFileSync(this.logFile, text);
        this.reviewUrl = /Review page: (http:\/\/127\.0\.0\.1:\d+)\//.exec(said)?.[1];
      });
    const gone = once(child, 'close').then(([code, signal]) => {
      this.#worker = this.reviewUrl = undefined;
      life.atWork = this.provider.calls.some((call) => call.life === number);
      if (signal !== 'SIGKILL') life.exit = { code, lastWords: said.slice(-600).trim() };
      if (code === EXIT_PAUSED) this.#budgetUsd += BUDGET_STEP_USD;
    });
    this.#worker = { child, gone };
  }

  async killWorker(): Promise<void> {
    this.signalWorker('SIGKILL');
    await this.#worker?.gone;
  }

  killEngine(): Promise<void> {
    const pid = this.enginePid;
    this.signalEngine('SIGKILL', pid);
    return this.running ? Promise.resolve() : this.#engine.halt();
  }

  signalWorker(signal: NodeJS.Signals): void {
    this.#worker?.child.kill(signal);
  }

  signalEngine(signal: NodeJS.Signals, pid = this.enginePid): void {
    try {
      if (pid) process.kill(pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  note(event: string): void {
    appendFileSync(this.logFile, `--- ${new Date().toISOString()} call ${this.provider.calls.length}: ${event}\n`);
  }

  async close(): Promise<void> {
    await this.killWorker();
    await this.killEngine();
  }

  /** No cluster, ledger, key or proxy of whoever runs this may reach the worker. */
  #environment(life: number): NodeJS.ProcessEnv {
    const theirs = /^(npm_|TEMPORAL_|OTEL_)|_(API_KEY|BASE_URL|PROXY)$/i;
    return {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !theirs.test(name))),
      AMENDS_LEDGER_URL: this.ledgerUrl,
      AMENDS_REVIEW_TOKEN: REVIEW_TOKEN,
      OPENAI_COMPATIBLE_API_KEY: KEY_PREFIX + life,
    };
  }
}
