import { UsageError } from '../core/errors.js';
import type { Row, Status } from '../core/item.js';
import { canonicalJson } from '../core/json.js';
import { NotNow } from '../core/not-now.js';
import { endingOf, mayRetry } from '../core/policy.js';
import { finishOf, isPipeline, type Judgement } from '../core/reply.js';
import { count } from '../core/text.js';
import type { Issue } from '../core/verdict.js';
import { attemptsByItem, idempotencyKeyOf, replaceJudgement, type StoredAttempt } from '../ledger/attempts.js';
import { decisionsOf } from '../ledger/decisions.js';
import { endOfRound, isDisputed, passedAt, ratedBy } from '../ledger/endings.js';
import {
  type Change,
  type Item,
  markJudgedBy,
  pagesOfItems,
  type Rated,
  readInputs,
  transition,
} from '../ledger/items.js';
import { type Job, saveJob } from '../ledger/jobs.js';
import type { Db } from '../ledger/tables.js';
import { derivedTasksOf } from '../task/confidence/derived.js';
import { isModelTask, type Task } from '../task/definition.js';
import { judgeRecorded, replayPipeline } from '../task/judge.js';
import { loadTask, type TaskRef } from '../task/load.js';
import type { Backend } from './backend.js';
import type { CallListener } from './calls/events.js';
import { type JobGate, withGate } from './calls/job-gate.js';
import type { CallScope } from './calls/ledger-store.js';
import { inParallel } from './in-parallel.js';
import type { JobLock } from './lock.js';
import { refuseForSession } from './operations.js';
import { abandonPass } from './passes.js';
import { wakeWorkflows } from './review/outbox.js';
import { setupOf } from './setup.js';

export interface RecheckOptions {
  /** Makes the calls that are needed, keeps the outcome, and adopts the task. Default false. */
  apply?: boolean;
  /** A new budget for the job, in dollars. */
  budget?: number;
  /** Hears of calls and of trouble with the provider. */
  onEvent?: CallListener;
}

export interface Recheck {
  job: string;
  applied: boolean;
  taskVersion: string;
  /** Items that were judged again. They are the sum of the next four. */
  checked: number;
  /** Did not pass before, and do now. */
  released: number;
  /** Were accepted, and are no longer. */
  noLongerPassing: number;
  /** Changed otherwise: another value, other issues, or another status short of accepted. */
  otherwiseChanged: number;
  unchanged: number;
  /** Left alone, because a person has decided them. */
  decided: number;
  /** Items that a preview could not judge, because that takes new calls. */
  needCalls: number;
  /** The calls that it made. In a preview, the fewest that it needs: their answers may lead to more. */
  newCalls: number;
  /** The first of the changes. */
  changes: { id: string; from: Status; to: Status; issues: readonly Issue[] }[];
}

type JudgedAttempt = StoredAttempt & { judgement: Judgement };

const MAX_LISTED = 1000;
const RECHECKED: readonly Status[] = ['accepted', 'defaulted', 'in_review', 'failed'];

/**
 * Judges a job's stored replies by a task as it is now. A preview uses recorded calls only, and counts those that are
 * missing. Given the job's lock, it makes those calls and applies the outcome.
 */
export async function recheck(
  backend: Backend,
  before: Job,
  taskRef: TaskRef,
  { budget, onEvent: emit }: RecheckOptions = {},
  lock?: JobLock,
): Promise<Recheck> {
  const loaded = await loadTask(taskRef);
  const job = { ...before, ...setupOf(loaded, before, { budget }) };
  for (const each of [before, job]) refuseForSession(each, 'be rechecked');

  return withGate({ ledger: backend.ledger, job, task: loaded.task, emit }, async (gate) => {
    if (!lock) return judgeAll(gate, { buy: false });
    const operation = { kind: 'recheck', taskPath: job.taskPath } as const;
    // The calls are made first, so that a budget or an outage which stops them leaves every item as it was.
    const newCalls = mentionsAsk(loaded.task) ? (await judgeAll(gate, { buy: false })).newCalls : 0;
    if (newCalls > 0) {
      emit?.({ type: 'info', message: `The recheck needs at least ${count(newCalls, 'new call')}.` });
      const settings = budget === undefined ? before.settings : { ...before.settings, budget };
      await lock.write(
        (db) => saveJob(db, { ...before, settings, spec: { ...before.spec, budgetUsd: job.spec.budgetUsd } }),
        operation,
      );
      await judgeAll(gate, { buy: true }).catch(async (error) => {
        // The user is told of this stop, unlike a kill, and no item has changed.
        if (error instanceof NotNow) await lock.write(async () => {}, lock.unfinished);
        throw error;
      });
    }
    await lock.begin(operation);
    if (job.taskVersion !== before.taskVersion) await abandonPass(backend, before);
    await lock.write((db) => saveJob(db, job));
    const outcome = await judgeAll(gate, { buy: true, lock });
    await wakeWorkflows(backend, job);
    return { ...outcome, newCalls: gate.repliesRecorded };
  }).catch((error) => {
    if (!(error instanceof NotNow)) throw error;
    throw new UsageError(`The recheck has stopped, and can be repeated: no call is paid for twice. ${error.message}`);
  });
}

async function judgeAll(gate: JobGate, { buy, lock }: { buy: boolean; lock?: JobLock }): Promise<Recheck> {
  const { job } = gate;
  const { read } = gate.lease.ledger;
  const counts = { checked: 0, released: 0, noLongerPassing: 0, otherwiseChanged: 0, unchanged: 0, decided: 0 };
  const missing = { needCalls: 0, newCalls: 0 };
  const changes: Recheck['changes'] = [];
  for await (const page of pagesOfItems(read, job.key, 100)) {
    counts.decided += page.filter(({ decidedBy }) => decidedBy !== null).length;
    const items = page.filter(({ status }) => RECHECKED.includes(status));
    const seqs = items.map(({ seq }) => seq);
    const [inputs, histories] = [await readInputs(read, job.key, seqs), await attemptsByItem(read, job.key, seqs)];

    const outcomes = await inParallel(items, job.spec.concurrency, async (item) => {
      const attempts = histories.get(item.seq) ?? [];
      const keys = new Set<string>();
      const onMissing = buy ? undefined : (key: string) => void keys.add(key);
      const judged = await judgeAgain(gate, item, inputs.get(item.seq) as Row, attempts, onMissing);
      missing.newCalls += keys.size;
      if (keys.size > 0) missing.needCalls++;
      const standing = standingOf(item, judged, attempts);
      const rated = standing && ratedBy(standing.judgement);
      return keys.size > 0 ? [] : [{ item, judged, rated, change: changeFor(job, item, judged, attempts) }];
    }).then((each) => each.flat());
    const stood = await Promise.all(outcomes.map((outcome) => !lock || lock.write((db) => keep(db, job, outcome))));

    for (const [at, { item, change }] of outcomes.entries()) {
      counts.checked++;
      if (!change || !stood[at]) {
        counts.unchanged++;
        continue;
      }
      const [from, to] = [item.status, change.status];
      if ((from === 'accepted') === (to === 'accepted')) counts.otherwiseChanged++;
      else counts[to === 'accepted' ? 'released' : 'noLongerPassing']++;
      if (changes.length < MAX_LISTED) changes.push({ id: item.id, from, to, issues: change.issues ?? [] });
    }
  }
  return { job: job.name, applied: lock !== undefined, taskVersion: job.taskVersion, ...counts, ...missing, changes };
}

async function judgeAgain(
  gate: JobGate,
  item: Item,
  input: Row,
  attempts: StoredAttempt[],
  onMissing: CallScope['onMissing'],
): Promise<JudgedAttempt[]> {
  const { job, task } = gate;
  // What a person has seen and turned down is not released behind their back.
  const decisions = item.round > item.firstRound ? await decisionsOf(gate.lease.ledger.read, item) : [];
  const turnedDown = decisions.some(({ applied, action }) => applied && (action === 'retry' || action === 'reject'));
  const since = turnedDown || item.hint !== null ? item.round : item.firstRound;
  const judged: JudgedAttempt[] = [];
  for (const attempt of attempts.filter(({ round }) => round >= since)) {
    const { round, number } = attempt;
    const circumstances = {
      caller: gate.caller({ job, item, round, number, work: 'command', onMissing }),
      input,
      earlier: judged.filter((each) => each.round === round).map(({ judgement }) => judgement),
      idempotencyKey: idempotencyKeyOf(attempt),
      hint: item.hint,
    };
    try {
      const reply = await replayPipeline(task, attempt.reply, circumstances, item.hint);
      const fresh = await judgeRecorded(task, reply, circumstances);
      // The record keeps what the model was really told.
      const { feedback = fresh.feedback, nextRequest = fresh.nextRequest } = attempt.judgement ?? {};
      judged.push({ ...attempt, reply, judgement: { ...fresh, feedback, nextRequest }, taskVersion: job.taskVersion });
    } catch (error) {
      if (!(error instanceof NotNow && ['unrecorded', 'stopped'].includes(error.reason))) throw error;
      // A reviewer has decided the item meanwhile.
      if (error.reason === 'stopped') return [];
      // The later attempts may need calls too, which the preview must count.
      if (attempt.judgement) judged.push({ ...attempt, judgement: attempt.judgement });
    }
  }
  return judged;
}

/** Only a hint: the calls of a task that asks through a helper are made as the outcome is applied. */
function mentionsAsk(task: Task): boolean {
  const stages = isModelTask(task) ? [task.merge, task.split?.merge] : [task.invoke, task.extract];
  const { opinions, larger } = derivedTasksOf(task);
  if (opinions.length > 0 || larger) return true;
  return /\bask\b/.test([...stages, task.confidence, ...Object.values(task.validators ?? {})].join());
}

/** The answer that was accepted stays if it can. Failing that, the first is the least bent by feedback. */
function standingOf(item: Item, judged: JudgedAttempt[], attempts: StoredAttempt[]): JudgedAttempt | undefined {
  const passing = judged.filter(({ judgement }) => judgement.kind === 'pass');
  return passing.find((attempt) => passedAt(item, attempt, attempts) === item.passedAt) ?? passing[0] ?? judged.at(-1);
}

/** Undefined when the item stays as it is. */
function changeFor(job: Job, item: Item, judged: JudgedAttempt[], attempts: StoredAttempt[]): Change | undefined {
  const last = standingOf(item, judged, attempts);
  if (!last) return undefined;
  const passes = last.judgement.kind === 'pass';
  const hasIssue = (rule: string): boolean => item.issues.some((issue) => issue.rule === rule);
  if (passes ? item.audit === 'waiting' || isDisputed(item) : hasIssue('review_deadline')) return undefined;

  if (!passes && hasIssue('task_error')) {
    // The bug may have struck before there was a reply, or with attempts still to spend.
    if (last.reply.kind === 'none' && !last.judgement.final) return { status: 'pending', round: item.round + 1 };
    const round = judged.filter((each) => each.round === item.round);
    const history = round.map(({ number, reply, judgement }) => ({
      number,
      reply: { finish: finishOf(reply) },
      verdict: judgement,
    }));
    if (last.judgement.kind === 'retry' && !last.judgement.final && mayRetry(history, job.spec.policy))
      return { status: 'pending' };
  }

  const change = endOfRound(job, item, endingOf(last.judgement, job.spec.policy), last, attempts);
  const essence = ({ status, value = null, issues = [] }: Change | Item): string =>
    canonicalJson([status, value, issues.map(({ rule, path, message }) => [rule, path, message])]);
  // An item that waits for a certificate stays if its answer would still end as it did.
  const before = attempts.find(({ round, number }) => round === last.round && number === last.number);
  const held = item.certifying && before?.judgement && endingOf(before.judgement, job.spec.policy);
  if (essence(change) === essence(held ? endOfRound(job, item, held, before, attempts) : item)) return undefined;
  return { ...change, audit: item.audit === 'waiting' ? null : undefined };
}

/** Returns false if a reviewer decided the item while it was being judged. Their decision stands. */
async function keep(
  db: Db,
  job: Job,
  { item, judged, rated, change }: { item: Item; judged: JudgedAttempt[]; rated?: Rated; change?: Change },
): Promise<boolean> {
  const stands = change
    ? await transition(db, item, `recheck/${job.taskVersion}`, change)
    : await markJudgedBy(db, item, job.taskVersion, rated);
  if (stands)
    for (const attempt of judged)
      await replaceJudgement(
        db,
        attempt,
        attempt.judgement,
        job.taskVersion,
        isPipeline(attempt.reply) ? attempt.reply : undefined,
      );
  return stands;
}
