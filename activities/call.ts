import { ProviderFault } from '../src/core/fault.js';
import { finishOf, type Reply } from '../src/core/reply.js';
import { dollars } from '../src/core/text.js';
import { findAttempt } from '../src/ledger/attempts.js';
import { abandonCall, isInFlight } from '../src/ledger/calls.js';
import { sleep } from '../src/resilience/wait.js';
import type { Work } from './batch.js';
import { Halt } from './runner.js';

/** One way to get an attempt's reply. */
export interface Route {
  id: string;
  address?: string;
  simulated?: boolean;
  warmsCache?: boolean;
  prepare(): Promise<Prepared>;
}

interface Prepared {
  worstCaseUsd(): number;
  /** One request. Rejects with a `ProviderFault`. */
  send(): Promise<Reply>;
}

export interface Call {
  /** The model to ask, then its stand-ins. */
  routes: Route[];
  /** For the limit on tokens a minute. */
  tokens?: number;
  itemBudgetUsd?: number;
}

/** What ends the wait for a claim. */
interface Waiting {
  signal: AbortSignal;
  isHeld(): boolean;
}

/** A reply on its way into the ledger. The next call need not wait for it, and so claims in the same commit. */
interface Sent {
  recorded: Promise<Reply>;
}

/** The reply is another worker's to get or is in the ledger already, or the model was put on hold before the claim came. */
class NotSent extends Error {}

const POLL_MS = 200;

/** Makes an attempt's call once among all workers, waits out transient faults, and returns the recorded reply. */
export async function makeCall(work: Work, call: Call): Promise<Reply> {
  const { runner, runtime, key } = work;
  const signal = runner.signal(work.lone);
  // The ledger tells workers apart, but not one worker's flights for two revisions of an item.
  const send = (route: Route, isHeld: () => boolean): Promise<Sent> => {
    if (runtime.sending.has(work.idempotencyKey)) throw new NotSent();
    runtime.sending.add(work.idempotencyKey);
    const sent = sendOnce(work, call, route, { signal, isHeld });
    const over = (): boolean => runtime.sending.delete(work.idempotencyKey);
    sent.then(({ recorded }) => recorded).then(over, over);
    return sent;
  };
  for (;;) {
    try {
      return await (await runner.dispatcher.dispatch(call.routes, send, { tokens: call.tokens, signal })).recorded;
    } catch (error) {
      if (!(error instanceof NotSent)) throw error;
    }
    for (;;) {
      const attempt = await findAttempt(runtime.ledger.read, key);
      if (attempt) return attempt.reply;
      await sleep(POLL_MS, signal);
      if (!(await isInFlight(runtime.ledger.read, key))) break;
    }
  }
}

/** Journals a reply, and returns the one that stands. */
export async function record(work: Work, reply: Reply, { durationMs = 0, simulated = false } = {}): Promise<Reply> {
  const { runtime, runner, key } = work;
  const first = await runner.journal.record({ ...key, worker: runtime.id, reply, durationMs, simulated });
  return first ? reply : ((await findAttempt(runtime.ledger.read, key))?.reply ?? reply);
}

async function sendOnce(work: Work, call: Call, route: Route, waiting: Waiting): Promise<Sent> {
  const { runtime, job, item, key } = work;
  const prepared = await route.prepare();
  await claim(work, call, prepared, waiting);

  const startedAt = Date.now();
  const about = {
    type: 'call',
    job: job.name,
    id: item.id,
    round: key.round,
    attempt: key.number,
    model: route.id,
    startedAt,
  } as const;
  let reply: Reply;
  try {
    reply = await prepared.send();
  } catch (error) {
    const fault = error instanceof ProviderFault ? error : undefined;
    runtime.emit({ ...about, outcome: fault?.code ?? 'task_error', failed: true, durationMs: Date.now() - startedAt });
    await runtime.insist(job, (db) => abandonCall(db, { ...key, worker: runtime.id }, fault?.maybeBilled ?? true));
    throw error;
  }
  const durationMs = Date.now() - startedAt;
  const spend = reply.kind === 'model' ? { usage: reply.usage, costUsd: reply.costUsd } : {};
  runtime.emit({ ...about, ...spend, outcome: finishOf(reply), failed: false, durationMs });
  return { recorded: record(work, reply, { durationMs, simulated: route.simulated }) };
}

/** Waits until the ledger gives this worker the call, with its worst case reserved. */
async function claim(
  work: Work,
  { itemBudgetUsd }: Call,
  prepared: Prepared,
  { signal, isHeld }: Waiting,
): Promise<void> {
  const { runtime, job, item, key, lone } = work;
  const isPriced = job.spec.budgetUsd !== null || itemBudgetUsd !== undefined;
  const reservedUsd = isPriced ? prepared.worstCaseUsd() : null;
  if (itemBudgetUsd !== undefined) checkItemBudget(work, itemBudgetUsd, reservedUsd ?? 0);

  const request = { ...key, revision: item.revision, worker: runtime.id, reservedUsd, lone };
  for (let waitMs = 10; ; waitMs = Math.min(waitMs * 2, POLL_MS)) {
    signal.throwIfAborted();
    const admission = await work.runner.journal.begin(request);
    if (admission === 'go') return;
    if (admission === 'stopped') throw new Halt('stopped');
    if (admission === 'unpriced') throw new Halt(null);
    if (admission === 'recorded' || admission === 'taken') throw new NotSent();
    if (admission === 'over_budget') {
      const { budgetUsd } = ((await runtime.job({ job: job.key })) ?? job).spec;
      const message = `The budget of ${dollars(budgetUsd)} is reached: the next call could cost up to ${dollars(reservedUsd)}, which is more than is left. Raise --budget to go on.`;
      await runtime.pause(job, { code: 'budget', message });
      throw new Halt('stopped');
    }
    await sleep(waitMs * (0.5 + Math.random()), signal);
    if (isHeld()) throw new NotSent();
  }
}

function checkItemBudget({ attempts, key }: Work, capUsd: number, worstCaseUsd: number): void {
  const spentUsd = attempts
    .filter(({ round }) => round === key.round)
    .reduce((sum, { costUsd }) => sum + (costUsd ?? worstCaseUsd), 0);
  if (spentUsd + worstCaseUsd <= capUsd) return;
  const message = `The item has cost ${dollars(spentUsd)} and another call could cost ${dollars(worstCaseUsd)}, which is over its cap of ${dollars(capUsd)}.`;
  throw new ProviderFault(message, { scope: 'item', code: 'item_budget' });
}
