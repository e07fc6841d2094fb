// Holds what the ledger says of many jobs' calls against the model server's log.
import type { Report } from '../src/jobs/report/report.js';
import { CALL_TIMEOUT_MS, mayHaveTimedOut, REPLY_USD, ROUNDING_USD, repeatsIn } from './model.js';
import type { FaultTimes } from './scenario.js';

/** One request or line of a batch, as the model server saw it. */
export interface Call {
  at: number;
  job: string;
  /** The same for two calls only if one repeats the other. */
  question: string;
  route: 'direct' | 'batch';
  /** The kind of reply, or the `Trouble` that came in its place. */
  outcome: string;
  /** Only a reply has one. */
  mark?: string;
}

export interface Spend extends FaultTimes {
  calls: Call[];
  /** The marks that were in the ledger after any kill, and those that are there at the end. */
  seenRecorded: string[];
  recorded: string[];
  jobs: (Pick<Report, 'job' | 'costUsd' | 'lostUsd'> & { byPurpose: { calls: number }[] })[];
}

export function lostIn(calls: readonly Call[]): Generator<[Call, Call]> {
  return repeatsIn(calls, ({ question }) => question);
}

export function* nothingBoughtTwice({ calls, recorded, seenRecorded, kills, freezes }: Spend): Generator<string> {
  const held = new Set<string | undefined>(recorded);
  for (const mark of seenRecorded) if (!held.has(mark)) yield `The reply ${mark} was recorded once, and is gone.`;
  for (const [{ at, mark, route }, repeat] of lostIn(calls)) {
    // The server may see a request only after its sender has died.
    const crashed = kills.some((killedAt) => killedAt > at - CALL_TIMEOUT_MS / 2 && killedAt < repeat.at);
    if (held.has(mark)) yield `The question of ${mark} was bought again, though that reply is recorded.`;
    else if (route === 'batch') yield `The batch line of ${mark} was bought again.`;
    else if (!crashed && !mayHaveTimedOut(freezes, at, repeat.at))
      yield `The question of ${mark} was bought again, with no crash or timeout to explain it.`;
  }
}

export function* everyCallCounts({ jobs, calls, recorded }: Spend): Generator<string> {
  const held = new Set<string | undefined>(recorded);
  for (const { job, costUsd, lostUsd, byPurpose } of jobs) {
    const billed = calls.filter((call) => call.job === job && call.outcome !== 'rate_limit');
    const replies = billed.filter(({ mark }) => held.has(mark)).length;
    const reported = byPurpose.reduce((sum, purpose) => sum + purpose.calls, 0);
    if (reported !== replies || Math.abs((costUsd ?? 0) - replies * REPLY_USD) > ROUNDING_USD)
      yield `${job} has ${replies} recorded replies, and reports ${reported} that cost $${costUsd}.`;
    if (billed.length * REPLY_USD > (costUsd ?? 0) + lostUsd + ROUNDING_USD)
      yield `The provider billed ${job} for ${billed.length} calls, which is more than the ledger counts.`;
  }
}
