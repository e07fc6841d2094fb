import type { Life, Running } from './rig.js';

/** What Amends is given to do while the faults strike, and how the outcome is judged. */
export interface Scenario {
  /** The task file that further workers serve. */
  task: string;
  /** The arguments of the processes that are always kept running, by their roles. */
  standing: Record<string, string[]>;
  /** The arguments of the next command, given the one that has just ended. Undefined once it is calm and none is left. */
  next?(last: Life | undefined): Promise<string[] | undefined>;
  /** A count that rises as the work goes on. */
  steps(): Promise<number>;
  /** What a process has under way, besides calls and requests. */
  underWay?(process: Running): Promise<string[]>;
  /** From now on the model makes no trouble, and the work is not lengthened. */
  calm(): void;
  /** Holds the ledger against the logs, once every process has ended. */
  judge(aftermath: Aftermath): Promise<Verdict>;
  close(): Promise<void>;
  /** The variables of the process that has this number. */
  environment(life: number): NodeJS.ProcessEnv;
}

/** When workers were killed and frozen, in milliseconds since 1970. */
export interface FaultTimes {
  kills: number[];
  freezes: { from: number; to: number }[];
}

export interface Aftermath extends FaultTimes {
  /** The marks of the replies that were in the ledger after any kill. */
  seenRecorded: string[];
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

/** A command that cannot reach its ledger or engine as it starts may say so and exit. One at work must wait. */
export function saysUnreachable({ code, lastWords }: NonNullable<Life['exit']>): boolean {
  return code === 2 || lastWords.includes('Lost the connection to PostgreSQL');
}
