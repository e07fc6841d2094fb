import type { Row, Status } from '../core/item.js';
import { canonicalJson } from '../core/json.js';
import { endingOf, mayRetry } from '../core/policy.js';
import { finishOf, type Judgement } from '../core/reply.js';
import type { Issue } from '../core/verdict.js';
import type { JobLock } from '../jobs/lock.js';
import { abandonPass } from '../jobs/passes.js';
import { wakeWorkflows } from '../jobs/review/outbox.js';
import { attemptsByItem, idempotencyKeyOf, replaceJudgement, type StoredAttempt } from '../ledger/attempts.js';
import { decisionsOf } from '../ledger/decisions.js';
import { endOfRound, passedAt } from '../ledger/endings.js';
import { type Change, type Item, markJudgedBy, pagesOfItems, readInputs, transition } from '../ledger/items.js';
import { type Job, saveJob } from '../ledger/jobs.js';
import type { Db } from '../ledger/tables.js';
import type { Task } from '../task/definition.js';
import { judgeRecorded } from '../task/judge.js';
import { loadTask, type TaskRef } from '../task/load.js';
import type { Backend } from './backend.js';
import { inParallel } from './in-parallel.js';
import { refuseForSession } from './session.js';
import { setupOf } from './setup.js';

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
  /** The first of the changes. */
  changes: { id: string; from: Status; to: Status; issues: readonly Issue[] }[];
}

type Judged = StoredAttempt & { judgement: Judgement };

const MAX_LISTED = 1000;
const RECHECKED: readonly Status[] = ['accepted', 'defaulted', 'in_review', 'failed'];

/** Judges a job's stored replies by a task as it is now. It calls no model. Given the job's lock, it applies the outcome. */
export async function recheck(backend: Backend, before: Job, taskRef: TaskRef, lock?: JobLock): Promise<Recheck> {
  const apply = lock !== undefined;
  const { ledger } = backend;
  const loaded = await loadTask(taskRef);
  const job = { ...before, ...setupOf(loaded, before) };
  for (const each of [before, job]) refuseForSession(each, 'be rechecked');
  if (apply) {
    await lock.begin({ kind: 'recheck', taskPath: job.taskPath });
    if (job.taskVersion !== before.taskVersion) await abandonPass(backend, before);
    await lock.write((db) => saveJob(db, job));
  }

  const counts = { checked: 0, released: 0, noLongerPassing: 0, otherwiseChanged: 0, unchanged: 0, decided: 0 };
  const changes: Recheck['changes'] = [];
  for await (const page of pagesOfItems(ledger.read, job.key, 100)) {
    counts.decided += page.filter(({ decidedBy }) => decidedBy !== null).length;
    const items = page.filter(({ status }) => RECHECKED.includes(status));
    const seqs = items.map(({ seq }) => seq);
    const [inputs, histories] = [
      await readInputs(ledger.read, job.key, seqs),
      await attemptsByItem(ledger.read, job.key, seqs),
    ];

    const outcomes = await inParallel(items, job.spec.concurrency, async (item) => {
      const attempts = histories.get(item.seq) ?? [];
      const judged = await judgeAgain(ledger.read, loaded.task, job, item, inputs.get(item.seq) as Row, attempts);
      return { item, judged, change: changeFor(job, item, judged, attempts) };
    });
    const stood = await Promise.all(outcomes.map((outcome) => !apply || lock.write((db) => keep(db, job, outcome))));

    for (const [at, { item, change }] of outcomes.entries()) {
      counts.checked++;
      if (!change || !stood[at]) {
        counts.unchanged++;
        continue;
      }
      const [from, to] = [item.status, change.status];
      counts[
        (from === 'accepted') === (to === 'accepted')
          ? 'otherwiseChanged'
          : to === 'accepted'
            ? 'released'
            : 'noLongerPassing'
      ]++;
      if (changes.length < MAX_LISTED) changes.push({ id: item.id, from, to, issues: change.issues ?? [] });
    }
  }
  if (apply) await wakeWorkflows(backend, job);
  return { job: job.name, applied: apply, taskVersion: job.taskVersion, ...counts, changes };
}

async function judgeAgain(
  db: Db,
  task: Task,
  job: Job,
  item: Item,
  input: Row,
  attempts: StoredAttempt[],
): Promise<Judged[]> {
  // What a person has seen and turned down is not released behind their back.
  const decisions = item.round > item.firstRound ? await decisionsOf(db, item) : [];
  const turnedDown = decisions.some(({ applied, action }) => applied && (action === 'retry' || action === 'reject'));
  const since = turnedDown || item.hint !== null ? item.round : item.firstRound;
  const judged: Judged[] = [];
  for (const attempt of attempts.filter(({ round }) => round >= since)) {
    const earlier = judged.filter(({ round }) => round === attempt.round).map(({ judgement }) => judgement);
    const fresh = await judgeRecorded(task, attempt.reply, {
      input,
      earlier,
      idempotencyKey: idempotencyKeyOf(attempt),
    });
    // The record keeps what the model was really told.
    const { feedback = fresh.feedback, nextRequest = fresh.nextRequest } = attempt.judgement ?? {};
    judged.push({ ...attempt, judgement: { ...fresh, feedback, nextRequest }, taskVersion: job.taskVersion });
  }
  return judged;
}

/** Undefined when the item stays as it is. */
function changeFor(job: Job, item: Item, judged: Judged[], attempts: StoredAttempt[]): Change | undefined {
  const passing = judged.filter(({ judgement }) => judgement.kind === 'pass');
  const latest = judged.at(-1);
  // The answer that was accepted stays if it can. Failing that, the first is the least bent by feedback.
  const last = passing.find((attempt) => passedAt(attempt, attempts) === item.passedAt) ?? passing[0] ?? latest;
  if (!last) return undefined;
  const passes = last.judgement.kind === 'pass';
  const hasIssue = (rule: string): boolean => item.issues.some((issue) => issue.rule === rule);
  if (passes ? item.audit === 'waiting' : hasIssue('review_deadline')) return undefined;

  if (!passes && hasIssue('task_error')) {
    // The bug may have struck before there was a reply, or with attempts still to spend.
    if (last.reply.kind === 'none') return { status: 'pending', round: item.round + 1 };
    const round = judged.filter((each) => each.round === item.round);
    const history = round.map(({ number, reply, judgement }) => ({
      number,
      reply: { finish: finishOf(reply) },
      verdict: judgement,
    }));
    if (last.judgement.kind === 'retry' && mayRetry(history, job.spec.policy)) return { status: 'pending' };
  }

  const change = endOfRound(job, endingOf(last.judgement, job.spec.policy), last, attempts);
  const essence = ({ status, value = null, issues = [] }: Change | Item): string =>
    canonicalJson([status, value, issues.map(({ rule, path, message }) => [rule, path, message])]);
  if (essence(change) === essence(item)) return undefined;
  return { ...change, audit: item.audit === 'waiting' ? null : undefined };
}

/** Returns false if a reviewer decided the item while it was being judged. Their decision stands. */
async function keep(
  db: Db,
  job: Job,
  { item, judged, change }: { item: Item; judged: Judged[]; change?: Change },
): Promise<boolean> {
  const stands = change
    ? await transition(db, item, `recheck/${job.taskVersion}`, change)
    : await markJudgedBy(db, item, job.taskVersion);
  if (stands) for (const attempt of judged) await replaceJudgement(db, attempt, attempt.judgement, job.taskVersion);
  return stands;
}
