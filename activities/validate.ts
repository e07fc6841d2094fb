import { canonicalJson } from '../src/core/json.js';
import type { Judgement } from '../src/core/reply.js';
import { summarizeVerdict } from '../src/jobs/summaries.js';
import { type Judging, replaceJudgement, type StoredAttempt, saveJudgements } from '../src/ledger/calls/attempts.js';
import { revisionsAmong } from '../src/ledger/calls/claims.js';
import { findJob } from '../src/ledger/jobs/jobs.js';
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
      ({ judgement, settled } = await gate.lease.writeGrouped(saveVerdicts, verdict));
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

/** Stores verdicts on one job's attempts, and ends the lanes' rounds that have passed. Gives the verdicts that stand. */
async function saveVerdicts(db: Db, verdicts: NewVerdict[]): Promise<{ judgement: Judgement; settled?: Settled }[]> {
  const judgements = await saveJudgements(db, verdicts, { firstStands: verdicts[0]?.work.job.followsTask });
  const passed = verdicts.flatMap(({ work, lane, version }, at) => {
    const last = { ...(work.recorded as StoredAttempt), judgement: judgements[at] as Judgement, taskVersion: version };
    return lane && last.judgement.kind === 'pass' ? { work, last, lane } : [];
  });
  const settled = await accept(db, passed);
  const byItem = new Map(settled.map((each) => [each.from, each]));
  return verdicts.map(({ work }, at) => ({ judgement: judgements[at] as Judgement, settled: byItem.get(work.item) }));
}

async function accept(db: Db, passed: { work: Work; last: StoredAttempt; lane: string }[]): Promise<Settled[]> {
  const job = passed[0] && (await findJob(db, { key: passed[0].work.job.key }));
  if (!job) return [];
  const seqs = passed.map(({ last }) => last.seq);
  const revisions = await revisionsAmong(db, job.key, seqs);
  const rounds = passed.flatMap(({ work: { item, attempts, job: asJudged }, last, lane }): RoundEnd[] => {
    // The item may have moved on while a validator ran, or the job to another version.
    const stands = revisions.get(item.seq) === item.revision && asJudged.taskVersion === job.taskVersion;
    return stands ? [{ item, attempts, last, ending: 'accepted', workflowId: lane }] : [];
  });
  return (await saveEndings(db, job, rounds, { isBulk: true })).settled;
}
