import { setTimeout as sleep } from 'node:timers/promises';
import { Dice } from './dice.js';
import type { Cue, Fault } from './faults.js';
import type { Rig, Running } from './rig.js';
import type { FaultTimes, Scenario } from './scenario.js';

/** The work is stuck when it has made no step for this long. */
const STALL_MS = 120_000;
/** However it moves, it has this long to reach a fault's cue, or to finish. */
const WAIT_LIMIT_MS = 600_000;
const POLL_MS = 50;

export class Stuck extends Error {}

export type Struck = Fault & {
  /** The role of the process that it struck, unless that was only Temporal or PostgreSQL. */
  victim?: string;
  /** What that process had under way, or else what any had. */
  underWay: string[];
};

export interface TrialOptions {
  seed: number;
  /** One is the scenario's own. */
  workers: number;
  postgres?: { restart(): Promise<void> };
  signal?: AbortSignal;
}

/** Keeps a scenario's processes running, and strikes them. */
export class Trial {
  readonly times: FaultTimes = { kills: [], freezes: [] };
  readonly seenRecorded = new Set<string>();
  readonly #dice: Dice;
  readonly #standing: [role: string, args: string[]][];
  #command: Running | undefined;
  #steps = 0;

  constructor(
    private readonly rig: Rig,
    private readonly scenario: Scenario,
    private readonly options: TrialOptions,
  ) {
    this.#dice = new Dice(options.seed, 'victims');
    this.#standing = Object.entries(scenario.standing);
    for (let more = 2; more <= options.workers; more++)
      this.#standing.push([`worker ${more}`, ['worker', scenario.task]]);
  }

  /** Waits for the fault's cue, and strikes. */
  async suffer(fault: Fault): Promise<Struck> {
    await this.#awaitCue(fault.cue, fault.target === 'engine' || fault.target === 'both');
    const work = await this.#workUnderWay();
    const victim = fault.target === 'worker' || fault.target === 'both' ? this.#choose(fault.cue, work) : undefined;
    const underWay = [...new Set(victim ? work.get(victim) : [...work.values()].flat())];
    const struck = { ...fault, victim: victim?.life.role, underWay };
    this.rig.note(describeFault(struck));
    await this.#strike(fault, victim);
    return struck;
  }

  async finish(): Promise<void> {
    this.scenario.calm();
    await this.#until(async () => !(await this.#keepRunning()) && this.rig.clients.areDone());
  }

  async #awaitCue(cue: Cue, needsEngine: boolean): Promise<void> {
    const [since, before] = [Date.now(), this.#steps];
    await this.#until(async () => {
      await this.#keepRunning();
      const due = 'ms' in cue ? Date.now() >= since + cue.ms : this.#steps >= before + cue.steps;
      return due && (!needsEngine || this.rig.enginePid !== undefined);
    });
  }

  /** Returns whether the scenario has a command running. */
  async #keepRunning(): Promise<boolean> {
    const { rig, scenario } = this;
    const start = (role: string, args: string[]): Running => rig.start(role, args, scenario.environment);
    for (const [role, args] of this.#standing)
      if (![...rig.running].some(({ life }) => life.role === role)) start(role, args);
    if (this.#command && rig.running.has(this.#command)) return true;
    const args = await scenario.next?.(this.#command?.life);
    this.#command = args && start(args[0] as string, args);
    return this.#command !== undefined;
  }

  /** The ledger may not exist yet, or PostgreSQL be down. Then no work is known of. */
  async #workUnderWay(): Promise<Map<Running, string[]>> {
    const all = [...this.rig.running];
    const own = await Promise.all(all.map((each) => this.scenario.underWay?.(each).catch(() => [])));
    const callers = await this.rig.callerPids().catch((): number[] => []);
    const callOf = ({ child }: Running): string[] => (callers.includes(child.pid as number) ? ['call'] : []);
    return new Map(all.map((each, at) => [each, [...callOf(each), ...each.requests, ...(own[at] ?? [])]]));
  }

  /** A timed fault is for the latest start. Any other is for a process that is at work, if one is. */
  #choose(cue: Cue, work: Map<Running, string[]>): Running | undefined {
    const all = [...work.keys()];
    if ('ms' in cue) return this.#dice.chance(0.5) ? all.at(-1) : this.#dice.pick(all);
    const busy = all.filter((each) => work.get(each)?.length);
    return this.#dice.pick(busy.length > 0 ? busy : all);
  }

  async #strike(fault: Fault, worker: Running | undefined): Promise<void> {
    const { rig, times } = this;
    if (fault.kind === 'restart') return this.options.postgres?.restart();
    const engine = fault.target !== 'worker';
    if (fault.kind === 'kill') {
      if (worker) await rig.kill(worker);
      if (worker) times.kills.push(Date.now());
      if (engine) await rig.killEngine();
      if (worker) for (const mark of await rig.recordedMarks()) this.seenRecorded.add(mark);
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
      const before = this.#steps;
      this.#steps = await this.scenario.steps();
      if (await isOver()) return;
      this.options.signal?.throwIfAborted();
      this.rig.clients.throwIfFailed();
      if (this.#steps > before) movedAt = Date.now();
      if (Date.now() > Math.min(movedAt + STALL_MS, since + WAIT_LIMIT_MS)) throw new Stuck('The work got stuck.');
    }
  }
}

export function describeFault({ kind, target, victim, underWay }: Struck): string {
  return `${kind} ${target}${victim ? ` (${victim})` : ''}${underWay.length > 0 ? ` during ${underWay.join(', ')}` : ''}`;
}
