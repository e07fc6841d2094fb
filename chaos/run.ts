import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LedgerKind } from '../src/ledger/migrate.js';
import { startPostgres } from '../test/support/postgres.js';
import { type Violation, violationsIn } from './checks/index.js';
import type { Evidence } from './evidence.js';
import { type Cue, type Fault, planFaults } from './faults.js';
import { filesWithKey, readJob, recordedMarks } from './inspect.js';
import { type Provider, startProvider } from './provider.js';
import { Reviewers } from './reviewers.js';
import { Rig } from './rig.js';

export interface ChaosOptions {
  seed: number;
  kills: number;
  ledger: LedgerKind;
  /** After this long no more faults strike, and the job is left to finish. Default 60. */
  minutes?: number;
  /** Ends the run early, with its processes stopped and no verdict. */
  signal?: AbortSignal;
  onFault?(fault: Fault): void;
}

export interface Outcome {
  /** The faults that struck: all that were planned, unless the time ran out or the job got stuck. */
  faults: Fault[];
  evidence: Evidence;
  violations: Violation[];
  /** The scratch folder, with the worker's log and `evidence.json`. It is kept only after a violation. */
  keptIn?: string;
}

/** A job is stuck when it has made no call and applied no decision for this long. */
const STALL_MS = 120_000;
/** However it moves, it has this long to reach a fault's cue, or to finish. */
const WAIT_LIMIT_MS = 600_000;
const POLL_MS = 25;

class Stuck extends Error {}

/** Takes one job through the faults that the seed gives, lets it finish, and checks what came of it. */
export async function runChaos(options: ChaosOptions): Promise<Outcome> {
  const postgres = options.ledger === 'postgres' ? await startPostgres() : undefined;
  const provider = await startProvider(options.seed);
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'amends-chaos-')));
  let keptIn: string | undefined;
  try {
    const trial = new Trial(new Rig(dir, provider, postgres?.url ?? ''), provider, postgres, options);
    const evidence = await trial.run();
    const violations = [...trial.stalls, ...violationsIn(evidence)];
    if (violations.length > 0) keptIn = dir;
    if (keptIn) writeFileSync(join(dir, 'evidence.json'), JSON.stringify(evidence));
    return { faults: trial.struck, evidence, violations, keptIn };
  } finally {
    await Promise.all([provider.close(), postgres?.stop()]);
    if (!keptIn) rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

class Trial {
  readonly struck: Fault[] = [];
  readonly stalls: Violation[] = [];
  readonly #freezes: Evidence['freezes'] = [];
  readonly #seenRecorded = new Set<string>();
  readonly #reviewers: Reviewers;

  constructor(
    private readonly rig: Rig,
    private readonly provider: Provider,
    private readonly postgres: { restart(): Promise<void> } | undefined,
    private readonly options: ChaosOptions,
  ) {
    this.#reviewers = new Reviewers(rig, options.seed);
  }

  async run(): Promise<Evidence> {
    const { rig, provider } = this;
    const { seed, kills, ledger, minutes = 60, onFault } = this.options;
    const reviewers = this.#reviewers;
    const endsAt = Date.now() + minutes * 60_000;
    try {
      for (const fault of planFaults(seed, kills, ledger)) {
        if (Date.now() > endsAt) break;
        await this.#awaitCue(fault.cue, fault.target === 'engine' || fault.target === 'both');
        rig.note(`${fault.kind} ${fault.target}`);
        await this.#strike(fault);
        this.struck.push(fault);
        onFault?.(fault);
      }
      provider.calm();
      reviewers.calm();
      await this.#finish();
    } catch (error) {
      if (!(error instanceof Stuck)) throw error;
      this.stalls.push({ check: 'progress', message: error.message });
    } finally {
      await rig.close();
      await reviewers.stop();
    }
    return {
      seed,
      inputIds: rig.inputIds,
      calls: provider.calls,
      lives: rig.lives,
      freezes: this.#freezes,
      sent: reviewers.sent,
      seenRecorded: [...this.#seenRecorded],
      ...(await readJob(rig)),
      filesWithKey: filesWithKey(rig),
    };
  }

  async #awaitCue(cue: Cue, needsEngine: boolean): Promise<void> {
    const { rig, provider } = this;
    const [since, callsBefore] = [Date.now(), provider.calls.length];
    await this.#until(() => {
      if (!rig.running) {
        rig.addRows();
        rig.start();
      }
      const due = 'ms' in cue ? Date.now() >= since + cue.ms : provider.calls.length >= callsBefore + cue.calls;
      return due && (!needsEngine || rig.enginePid !== undefined);
    });
  }

  async #strike(fault: Fault): Promise<void> {
    const { rig } = this;
    const [worker, engine] = [fault.target !== 'engine', fault.target !== 'worker'];
    if (fault.kind === 'restart') await this.postgres?.restart();
    else if (fault.kind === 'kill') {
      if (worker) await rig.killWorker();
      if (engine) await rig.killEngine();
      if (worker) for (const mark of await recordedMarks(rig)) this.#seenRecorded.add(mark);
    } else {
      const send = (signal: NodeJS.Signals): void => {
        if (worker) rig.signalWorker(signal);
        if (engine) rig.signalEngine(signal);
      };
      const from = Date.now();
      send('SIGSTOP');
      await sleep(fault.forMs);
      send('SIGCONT');
      if (worker) this.#freezes.push({ from, to: Date.now() });
    }
  }

  /** An undo may reopen an item as the command ends, so it is run until it leaves nothing. */
  async #finish(): Promise<void> {
    const { rig } = this;
    await this.#until(async () => {
      if (rig.running) return false;
      if (rig.lives.at(-1)?.exit?.code === 0 && (await readJob(rig)).progress.state === 'done') return true;
      rig.start();
      return false;
    });
  }

  async #until(isOver: () => boolean | Promise<boolean>): Promise<void> {
    const since = Date.now();
    for (; !(await isOver()); await sleep(POLL_MS)) {
      this.options.signal?.throwIfAborted();
      const movedAt = Math.max(since, this.provider.calls.at(-1)?.at ?? 0, this.#reviewers.appliedAt);
      if (Date.now() > Math.min(movedAt + STALL_MS, since + WAIT_LIMIT_MS))
        throw new Stuck(`The job got stuck after fault ${this.struck.length}.`);
    }
  }
}
