import type { CallListener } from '../calls/events.js';
import { describeVoiding, type VoidingOptions } from '../core/certify/voiding.js';
import { UsageError } from '../core/errors.js';
import type { Row, Status } from '../core/item.js';
import { sumBy } from '../core/lists.js';
import { NotNow } from '../core/not-now.js';
import { count } from '../core/text.js';
import type { Issue } from '../core/verdict.js';
import { attemptsByItem, outdatePendingJudgements, type StoredAttempt } from '../ledger/calls/attempts.js';
import { certificatesOf } from '../ledger/certificates/certificates.js';
import { voidedByChanging } from '../ledger/certificates/coverage.js';
import { readInputs } from '../ledger/items/inputs.js';
import { type Item, pagesOfItems } from '../ledger/items/items.js';
import { type Job, saveJob } from '../ledger/jobs/jobs.js';
import { heldApprovals } from '../review/certify/hold.js';
import { derivedTasksOf } from '../task/confidence/derived.js';
import { functionsWithAsk, type Task } from '../task/definition.js';
import { loadTask, type TaskRef } from '../task/load.js';
import type { Backend } from './backend.js';
import { type JobGate, withGate } from './calls/job-gate.js';
import { inParallel } from './in-parallel.js';
import type { JobLock } from './lock.js';
import { refuseForSession } from './operations.js';
import { wakeWorkflows } from './outbox.js';
import { abandonPass } from './passes.js';
import { recheckItem, saveOutcome } from './recheck-item.js';
import { setupOf } from './setup.js';

export interface RecheckOptions extends VoidingOptions {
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
  /** Items whose answer an earlier prompt or schema got. A retry with `outdated` asks about those again. */
  outdated: number;
  /** Items that a preview could not judge, because that takes new calls. */
  needCalls: number;
  /** The calls that it made. In a preview, the fewest that it needs: their answers may lead to more. */
  newCalls: number;
  /** The certificates that the changes void. In a preview, also those of the items that could not be judged. */
  voids: string[];
  /** The first of the changes. */
  changes: { id: string; from: Status; to: Status; issues: readonly Issue[] }[];
}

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
  { budget, onEvent: emit, beforeVoiding }: RecheckOptions = {},
  lock?: JobLock,
): Promise<Recheck> {
  const loaded = await loadTask(taskRef);
  const job = { ...before, ...setupOf(loaded, before, { budget }) };
  for (const each of [before, job]) refuseForSession(each, 'be rechecked');

  return withGate({ ledger: backend.ledger, job, task: loaded.task, emit }, async (gate) => {
    if (!lock) return judgeAll(gate, { mayCall: false });
    if (beforeVoiding && (await certificatesOf(backend.ledger.read, job.key)).some(({ state }) => state !== 'void')) {
      const { voids, needCalls } = await judgeAll(gate, { mayCall: false });
      if (voids.length > 0)
        await beforeVoiding(voids, describeVoiding(voids, needCalls > 0 ? 'This may void' : undefined));
    }
    const operation = { kind: 'recheck', taskPath: job.taskPath } as const;
    // The calls are made first, so that a budget or an outage which stops them leaves every item as it was.
    const newCalls = mentionsAsk(loaded.task) ? (await judgeAll(gate, { mayCall: false })).newCalls : 0;
    if (newCalls > 0) {
      emit?.({ type: 'info', message: `The recheck needs at least ${count(newCalls, 'new call')}.` });
      const settings = budget === undefined ? before.settings : { ...before.settings, budget };
      await lock.write(
        (db) => saveJob(db, { ...before, settings, spec: { ...before.spec, budgetUsd: job.spec.budgetUsd } }),
        operation,
      );
      await judgeAll(gate, { mayCall: true }).catch(async (error) => {
        // The user is told of this stop, unlike a kill, and no item has changed.
        if (error instanceof NotNow) await lock.write(async () => {}, lock.unfinished);
        throw error;
      });
    }
    await lock.begin(operation);
    if (job.taskVersion !== before.taskVersion) await abandonPass(backend, before);
    await lock.write(async (db) => {
      await saveJob(db, job);
      // The version may be the same, as after an edit that it cannot see.
      if (!job.followsTask) await outdatePendingJudgements(db, job.key);
    });
    const outcome = await judgeAll(gate, { mayCall: true, lock });
    await wakeWorkflows(backend, job);
    return { ...outcome, newCalls: gate.repliesRecorded };
  }).catch((error) => {
    if (!(error instanceof NotNow)) throw error;
    throw new UsageError(`The recheck has stopped, and can be repeated: no call is paid for twice. ${error.message}`);
  });
}

async function judgeAll(gate: JobGate, { mayCall, lock }: { mayCall: boolean; lock?: JobLock }): Promise<Recheck> {
  const { job } = gate;
  const { read } = gate.lease.ledger;
  const counts = { checked: 0, released: 0, noLongerPassing: 0, otherwiseChanged: 0, unchanged: 0, decided: 0 };
  const missing = { needCalls: 0, newCalls: 0 };
  let outdated = 0;
  const changes: Recheck['changes'] = [];
  const voids = new Set<string>();
  for await (const page of pagesOfItems(read, job.key, 100)) {
    const approved = await heldApprovals(read, page);
    counts.decided += page.filter(({ decidedBy }) => decidedBy !== null).length + approved.size;
    const histories = await attemptsByItem(read, job.key, seqsOf(page));
    const items = page.filter((item) => hasOutcome(job, item, histories.get(item.seq)) && !approved.has(item.seq));
    const inputs = await readInputs(read, job.key, seqsOf(items));

    const all = await inParallel(items, job.spec.concurrency, (item) =>
      recheckItem(gate, item, inputs.get(item.seq) as Row, histories.get(item.seq) ?? [], { mayCall }),
    );
    const outcomes = all.filter(({ missingCalls }) => missingCalls === 0);
    outdated += outcomes.filter(({ version }) => version && version !== job.taskVersion).length;
    missing.needCalls += all.length - outcomes.length;
    missing.newCalls += sumBy(all, ({ missingCalls }) => missingCalls);
    const touched = all.flatMap(({ item, change, missingCalls }) => (change || missingCalls > 0 ? item : []));
    for (const id of await voidedByChanging(read, touched)) voids.add(id);
    const saved = await Promise.all(
      outcomes.map((outcome) => !lock || lock.write((db) => saveOutcome(db, job, outcome))),
    );

    for (const [at, { item, change }] of outcomes.entries()) {
      counts.checked++;
      if (!change || !saved[at]) {
        counts.unchanged++;
        continue;
      }
      const [from, to] = [item.status, change.status];
      if ((from === 'accepted') === (to === 'accepted')) counts.otherwiseChanged++;
      else counts[to === 'accepted' ? 'released' : 'noLongerPassing']++;
      if (changes.length < MAX_LISTED) changes.push({ id: item.id, from, to, issues: change.issues ?? [] });
    }
  }
  const about = { job: job.name, applied: lock !== undefined, taskVersion: job.taskVersion };
  return { ...about, ...counts, ...missing, outdated, voids: [...voids], changes };
}

/** A single item keeps its first verdict. So one that has passed counts as accepted, though a crash has left it pending. */
function hasOutcome({ followsTask }: Job, { status, round }: Item, attempts: StoredAttempt[] = []): boolean {
  if (status !== 'pending') return RECHECKED.includes(status);
  return followsTask && attempts.some((each) => each.round === round && each.judgement?.kind === 'pass');
}

function seqsOf(items: readonly Item[]): number[] {
  return items.map(({ seq }) => seq);
}

/** Only a hint: the calls of a task that asks through a helper are made as the outcome is applied. */
function mentionsAsk(task: Task): boolean {
  const { opinions, larger } = derivedTasksOf(task);
  return opinions.length > 0 || larger !== undefined || /\bask\b/.test(functionsWithAsk(task).join());
}
