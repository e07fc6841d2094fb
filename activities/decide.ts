import { ApplicationFailure } from '@temporalio/activity';
import type { Decision, DecisionOutcome, Refusal } from '../src/core/decision.js';
import { UsageError } from '../src/core/errors.js';
import { canonicalJson, formatPath, type Json } from '../src/core/json.js';
import { acceptedValue } from '../src/core/reply.js';
import { heldCall } from '../src/core/session.js';
import { clip } from '../src/core/text.js';
import type { Issue } from '../src/core/verdict.js';
import { attemptsOf, bestAnswer } from '../src/ledger/attempts.js';
import { foregoneOutcome, outcomeOf, recordDecision } from '../src/ledger/decisions.js';
import { declined } from '../src/ledger/endings.js';
import { type Change, findItem, type Item, readInput, transition } from '../src/ledger/items.js';
import type { Job } from '../src/ledger/jobs.js';
import { journalOf } from '../src/ledger/sessions.js';
import type { ItemAddress } from '../src/protocol/activities.js';
import { compileTask } from '../src/task/define.js';
import { isSession, type Task, TOOLING } from '../src/task/definition.js';
import { checkDraft, taskError } from '../src/task/judge.js';
import type { Runtime } from './runtime.js';

type Ruling = { change: Change; value?: Json; overrode?: readonly Issue[] } | { refusal: Refusal };

/** Applies a decision if the item still stands at its revision. Applied or refused, it goes on record, once. */
export async function decide(
  runtime: Runtime,
  address: ItemAddress,
  decision: Decision & { revision: number; decisionId: string },
): Promise<DecisionOutcome> {
  const { ledger } = runtime;
  const job = await runtime.job(address);
  const seen = job && (await findItem(ledger.read, job.key, address));
  if (!job || !seen) throw ApplicationFailure.nonRetryable('The job of this item has been purged.', 'Purged');
  // Validators may be slow, so they run before the transaction, which then makes sure that nothing has moved.
  const ruling = await rule(runtime, job, seen, decision);

  return ledger.write(async (db) => {
    const item = (await findItem(db, job.key, address)) ?? seen;
    const foregone = await foregoneOutcome(db, item, decision);
    if (foregone?.repeated) return foregone;
    if (!foregone && item.revision !== seen.revision)
      throw new Error('The item changed while its decision was checked.');

    if (foregone || 'refusal' in ruling) {
      const refused = {
        applied: false,
        refusal: foregone?.refusal ?? ('refusal' in ruling ? ruling.refusal : undefined),
      };
      await recordDecision(db, item, { ...decision, ...refused });
      return outcomeOf(item, refused);
    }
    const { change, overrode, value = decision.value } = ruling;
    await transition(db, item, `decide/${decision.revision}`, { ...change, owed: 'awake' });
    await recordDecision(db, item, { ...decision, value, overrode, applied: true });
    return outcomeOf({ ...item, status: change.status, revision: item.revision + 1 }, { applied: true, overrode });
  });
}

async function rule(runtime: Runtime, job: Job, item: Item, decision: Decision): Promise<Ruling> {
  if (decision.action !== 'approve') return { change: declined(job, item, decision) };
  return (job.spec.policy.session ? ruleOnCall : ruleOnValue)(runtime, job, item, decision);
}

async function ruleOnValue(runtime: Runtime, job: Job, item: Item, decision: Decision): Promise<Ruling> {
  const { read } = runtime.ledger;
  const attempts = (await attemptsOf(read, item)).filter(({ round }) => round >= item.firstRound);
  const best = bestAnswer(attempts);
  const draft = decision.value === undefined ? best?.answer : decision.value;
  if (draft === undefined)
    return { refusal: { code: 'schema', message: 'No attempt gave an answer to approve. Give a value.' } };

  const task = await taskOf(runtime, job);
  if (task instanceof UsageError) return { refusal: { code: 'no_task', message: task.message } };

  const { fitsSchema, issues, value } = await checkDraft(task, draft, await readInput(read, item));
  if (!fitsSchema)
    return { refusal: refusal('schema', 'The value does not fit the schema, which cannot be overridden', issues) };
  if (issues.length > 0 && !decision.reason)
    return {
      refusal: refusal('rules', 'The value breaks a rule; correct it, or give a reason to override the rule', issues),
    };

  const unchanged = best && canonicalJson(value) === canonicalJson(acceptedValue(best));
  const audit = item.audit === 'waiting' ? (unchanged ? 'right' : 'wrong') : undefined;
  return {
    change: {
      status: 'approved',
      value,
      issues,
      decidedBy: decision.by,
      taskVersion: compileTask(task).version,
      audit,
    },
    value: draft,
    ...(issues.length > 0 && { overrode: bounded(issues) }),
  };
}

/** The turn of a held call goes on in the same round, and reads the decision there. */
async function ruleOnCall(runtime: Runtime, job: Job, item: Item, { value }: Decision): Promise<Ruling> {
  const { read } = runtime.ledger;
  const change: Change = { status: 'pending' };
  const held = heldCall(await attemptsOf(read, item), await journalOf(read, item));
  if (!held || value === undefined || canonicalJson(value) === canonicalJson(held.arguments)) return { change };
  if (held.stage === 'after')
    return { refusal: { code: 'schema', message: 'The tool has run, so its arguments can no longer change.' } };

  const task = await taskOf(runtime, job);
  if (task instanceof UsageError) return { refusal: { code: 'no_task', message: task.message } };
  const schema = isSession(task) ? task[TOOLING].tools.get(held.name)?.schema : undefined;
  const checked = await schema?.check(value).catch((error) => taskError(`${held.name}.parameters`, error));
  if (!checked || !('issues' in checked)) return { change };
  return { refusal: refusal('schema', `The value does not fit the parameters of "${held.name}"`, checked.issues) };
}

function taskOf(runtime: Runtime, job: Job): Promise<Task | UsageError> {
  return runtime.tasks.current(job).catch((error) => (error instanceof UsageError ? error : Promise.reject(error)));
}

function refusal(code: Refusal['code'], problem: string, all: readonly Issue[]): Refusal {
  const issues = bounded(all);
  const lines = issues.map(
    ({ rule, path, message }) => `\n  ${[formatPath(path), `[${rule}]`, message].join(' ').trim()}`,
  );
  return { code, message: `${problem}:${lines.join('')}`, issues };
}

/** An outcome crosses Temporal, and a validator's message may quote a whole document. */
function bounded(issues: readonly Issue[]): Issue[] {
  return issues.slice(0, 50).map((issue) => ({ ...issue, message: clip(issue.message, 1000) }));
}
