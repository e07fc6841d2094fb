import { canonicalJson } from '../src/core/json.js';
import type { Judgement } from '../src/core/reply.js';
import { summarizeVerdict } from '../src/jobs/summaries.js';
import { type Judging, replaceJudgement, type StoredAttempt, saveJudgements } from '../src/ledger/calls/attempts.js';
import { revisionsAmong } from '../src/ledger/calls/claims.js';
import { findJob, type Job } from '../src/ledger/jobs/jobs.js';
import type { Db } from '../src/ledger/tables.js';
import { type Answer, type AttemptRef, passOf, type Scope, type VerdictSummary } from '../src/protocol/activities.js';
import { judgeRecorded } from '../src/task/attempt.js';
import type { Step } from './runtime/running-steps.js';
import type { Runtime } from './runtime/runtime.js';
import type { Activity } from './support/activity.js';
import { type RoundEnd, reportSettled, type Settled, saveEndings } from './support/endings.js';
import { answerGroup, startGroup, type Work } from './support/group.js';

/** Judges recorded replies. A bad answer is a value, not a failure: it must reach the model, not a retry policy. */
export async function validate(
  activity: Activity,
  scope: Scope,
  attempts: AttemptRef[],
): Promise<Answer<VerdictSummary>[]> {
  const lane = passOf(scope) === 'bulk' ? activity.context.info.workflowExecution?.workflowId : undefined;
  return answerGroup(activity, scope, await startValidating(activity.runtime, scope, attempts, lane));
}

/** For a `lane` of bulk work, a reply that passes also ends its round, which spares most rows a trip through Temporal. */
export function startValidating(
  runtime: Runtime,
  scope: Scope,
  attempts: AttemptRef[],
  lane?: string,
): Promise<Step<Answer<VerdictSummary>>[]> {
  return startGroup({ runtime, running: runtime.judgements, scope }, attempts, async (work) => {
    const { recorded, gate, key, item, job } = work;
    if (!recorded) return 'stopped';
    // A step's verdict changes when a held tool call goes on. Any other stands until the task changes. A job that follows
    // its task may have two versions at work, as in a deploy, and one must not overturn what the other has gone on from.
    const mayChange = job.spec.policy.session;
    const standing = job.followsTask || recorded.taskVersion === gate.version ? recorded.judgement : null;
    if (standing && !mayChange) return summarizeVerdict(standing);

    let judgement = await judgeRecorded(gate.taskFor(item), recorded.reply, work);
    let settled: Settled | undefined;
    if (!mayChange) {
      const verdict = { judgement, version: gate.version, work, lane, ...key };
      const saved = await gate.lease.writeGrouped(saveVerdicts, verdict);
      if (!saved) return null;
      ({ judgement, settled } = saved);
    } else if (canonicalJson(judgement) === canonicalJson(recorded.judgement)) return summarizeVerdict(judgement);
    else await runtime.ledger.write((db) => replaceJudgement(db, key, judgement, gate.version));
    const { kind, issues } = judgement;
    runtime.emit({ type: 'verdict', job: job.name, id: item.id, round: key.round, attempt: key.number, kind, issues });
    if (!settled) return summarizeVerdict(judgement);
    reportSettled(runtime, job, settled);
    return { settled: true, ...summarizeVerdict(judgement) };
  });
}

interface NewVerdict extends Judging {
  work: Work;
  lane: string | undefined;
}

interface SavedVerdict {
  judgement: Judgement;
  settled?: Settled;
}

/**
 * Stores verdicts on one job's attempts, and ends the lanes' rounds that have passed. Gives the verdicts that stand, and
 * null for a reply that must be judged again: the job was set up anew while its validators ran, so its rules may differ.
 */
async function saveVerdicts(db: Db, all: NewVerdict[]): Promise<(SavedVerdict | null)[]> {
  const job = all[0] && (await findJob(db, { key: all[0].job }));
  if (!job) return all.map(() => null);
  const verdicts = all.filter(({ work }) => job.followsTask || work.job.savedAt === job.savedAt);
  const judgements = await saveJudgements(db, verdicts, { firstStands: job.followsTask });
  const passed = verdicts.flatMap(({ work, lane, version }, at) => {
    const last = { ...(work.recorded as StoredAttempt), judgement: judgements[at] as Judgement, taskVersion: version };
    return lane && last.judgement.kind === 'pass' ? { work, last, lane } : [];
  });
  const settled = new Map((await accept(db, job, passed)).map((each) => [each.from, each]));
  const standing = new Map(verdicts.map((verdict, at) => [verdict, judgements[at]]));
  return all.map((verdict) => {
    const judgement = standing.get(verdict);
    return judgement ? { judgement, settled: settled.get(verdict.work.item) } : null;
  });
}

async function accept(
  db: Db,
  job: Job,
  passed: { work: Work; last: StoredAttempt; lane: string }[],
): Promise<Settled[]> {
  if (passed.length === 0) return [];
  const seqs = passed.map(({ last }) => last.seq);
  const revisions = await revisionsAmong(db, job.key, seqs);
  const rounds = passed.flatMap(({ work: { item, attempts, job: asJudged }, last, lane }): RoundEnd[] => {
    // The item may have moved on while a validator ran, or the job to another version.
    const stands = revisions.get(item.seq) === item.revision && asJudged.taskVersion === job.taskVersion;
    return stands ? [{ item, attempts, last, ending: 'accepted', workflowId: lane }] : [];
  });
  return (await saveEndings(db, job, rounds, { isBulk: true })).settled;
}
