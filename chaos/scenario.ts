import type { Life } from './rig.js';

/** What Amends is given to do while the faults strike, and how the outcome is judged. */
export interface Scenario {
  /** The task file that further workers serve. */
  task: string;
  /** The arguments of the next command, given the one that has just ended. Undefined once it is calm and no work is left. */
  next(last: Life | undefined): Promise<string[] | undefined>;
  /** What the command is doing, and a count that rises as it does so. */
  observe(): Promise<{ underWay: string; steps: number }>;
  /** Looks at the ledger after a worker was killed. */
  afterKill(): Promise<void>;
  /** From now on the model makes no trouble, and the work is not lengthened. */
  calm(): void;
  /** Holds the ledger against the logs, once every process has ended. */
  judge(faults: FaultTimes): Promise<Verdict>;
  close(): Promise<void>;
  /** The variables of the process that has this number. */
  environment(life: number): NodeJS.ProcessEnv;
}

/** When workers were killed and frozen, in milliseconds since 1970. */
export interface FaultTimes {
  kills: number[];
  freezes: { from: number; to: number }[];
}

export interface Violation {
  check: string;
  message: string;
}

export interface Verdict {
  evidence: object;
  violations: Violation[];
  /** What happened, by topic, so that a pass can be told from a run in which nothing did. */
  tallies: Record<string, string[]>;
}

/** Runs checks that each yield a sentence for every violation that they find. */
export function violationsBy<E>(checks: Record<string, (evidence: E) => Iterable<string>>, evidence: E): Violation[] {
  return Object.entries(checks).flatMap(([check, find]) =>
    Array.from(find(evidence), (message) => ({ check, message })),
  );
}
