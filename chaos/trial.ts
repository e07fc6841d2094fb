import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from './dice.js';
import type { Cue, Fault } from './faults.js';
import type { Rig, Running } from './rig.js';
import type { FaultTimes, Scenario } from './scenario.js';

/** The work is stuck when it has made no step for this long. */
const STALL_MS = 120_000;
/** However it moves, it has this long to reach a fault's cue, or to finish. */
const WAIT_LIMIT_MS = 600_000;
const POLL_MS = 25;

export class Stuck extends Error {}

export interface TrialOptions {
  seed: number;
  /** The scenario's command is one of them. */
  workers: number;
  postgres?: { restart(): Promise<void> };
  signal?: AbortSignal;
}

/** Keeps a scenario's processes running, and strikes them. */
export class Trial {
  readonly times: FaultTimes = { kills: [], freezes: [] };
  readonly #dice: Dice;
  #command: Running | undefined;
  #seen = { underWay: '', steps: 0 };

  constructor(
    private readonly rig: Rig,
    private readonly scenario: Scenario,
    private readonly options: TrialOptions,
  ) {
    this.#dice = new Dice(options.seed, 'victims');
  }

  /** Waits for the fault's cue and strikes. Returns what was under way. */
  async suffer(fault: Fault): Promise<string> {
    await this.#awaitCue(fault.cue, fault.target === 'engine' || fault.target === 'both');
    const { underWay } = this.#seen;
    this.rig.note(`${fault.kind} ${fault.target} during ${underWay}`);
    await this.#strike(fault);
    return underWay;
  }

  async finish(): Promise<void> {
    this.scenario.calm();
    await this.#until(async () => !(await this.#keepRunning()));
  }

  async #awaitCue(cue: Cue, needsEngine: boolean): Promise<void> {
    const [since, before] = [Date.now(), this.#seen.steps];
    await this.#until(async () => {
      await this.#keepRunning();
      const due = 'ms' in cue ? Date.now() >= since + cue.ms : this.#seen.steps >= before + cue.steps;
      return due && (!needsEngine || this.rig.enginePid !== undefined);
    });
  }

  /** False when the scenario has no more to run. */
  async #keepRunning(): Promise<boolean> {
    const { rig, scenario } = this;
    const start = (args: string[]): Running => rig.start(args, (life) => scenario.environment(life));
    if (!this.#command || !rig.running.has(this.#command)) {
      const args = await scenario.next(this.#command?.life);
      if (!args) return false;
      this.#command = start(args);
    }
    while (rig.running.size < this.options.workers) start(['worker', scenario.task]);
    return true;
  }

  async #strike(fault: Fault): Promise<void> {
    const { rig, times } = this;
    if (fault.kind === 'restart') return this.options.postgres?.restart();
    // The command does what no other worker can, so it is struck as often as the others together.
    const any = this.#dice.chance(0.25) ? this.#command : this.#dice.pick([...rig.running]);
    const [worker, engine] = [fault.target === 'engine' ? undefined : any, fault.target !== 'worker'];
    if (fault.kind === 'kill') {
      if (worker) await rig.kill(worker);
      if (worker) times.kills.push(Date.now());
      if (engine) await rig.killEngine();
      if (worker) await this.scenario.afterKill();
      return;
    }
    const send = (signal: NodeJS.Signals): void => {
      worker?.child.kill(signal);
      if (engine) rig.signalEngine(signal);
    };
    const from = Date.now();
    send('SIGSTOP');
    await sleep(fault.forMs);
    send('SIGCONT');
    if (worker) times.freezes.push({ from, to: Date.now() });
  }

  async #until(isOver: () => Promise<boolean>): Promise<void> {
    const since = Date.now();
    for (let movedAt = since; ; await sleep(POLL_MS)) {
      const before = this.#seen.steps;
      this.#seen = await this.scenario.observe();
      if (await isOver()) return;
      this.options.signal?.throwIfAborted();
      if (this.#seen.steps > before) movedAt = Date.now();
      if (Date.now() > Math.min(movedAt + STALL_MS, since + WAIT_LIMIT_MS))
        throw new Stuck(`The work got stuck during ${this.#seen.underWay}.`);
    }
  }
}
