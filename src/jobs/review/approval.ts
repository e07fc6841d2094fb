import type { Decision } from '../../core/decision.js';
import { UsageError } from '../../core/errors.js';
import { canonicalJson, type Json } from '../../core/json.js';
import { acceptedValue } from '../../core/reply.js';
import { saysUnread } from '../../core/review.js';
import { same } from '../../core/same.js';
import { heldCall } from '../../core/session.js';
import { attemptsOf } from '../../ledger/calls/attempts.js';
import type { Item } from '../../ledger/items/items.js';
import type { Job } from '../../ledger/jobs/jobs.js';
import { journalOf } from '../../ledger/jobs/sessions.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Db } from '../../ledger/tables.js';
import { type AnswerCheck, approveAnswer } from '../../review/certify/approval.js';
import { waitingRowOf } from '../../review/certify/hold.js';
import type { ApprovalCheck } from '../../review/decide.js';
import { type Approval, type Refused, refusalOf, refused } from '../../review/effects.js';
import { correctionsOf, modelAnswer } from '../../review/history.js';
import { isSession, type Task, TOOLING } from '../../task/definition.js';
import { taskError } from '../../task/judge.js';
import { versionOf } from '../../task/version.js';
import { checkValue } from '../calls/check-value.js';

/** Gives the job's task, or the reason why this process lacks it. */
type TaskLoader = () => Promise<Task | UsageError>;

/** Checks approvals by the code that a worker has. */
export function approvalCheck(ledger: Ledger, tasks: { current(job: Job): Promise<Task> }): ApprovalCheck {
  return (job, item, decision) => {
    const taskOf: TaskLoader = () =>
      tasks.current(job).catch((error) => (error instanceof UsageError ? error : Promise.reject(error)));
    return job.spec.policy.session
      ? approveToolCall(ledger.read, item, decision, taskOf)
      : approveValue(ledger, job, item, decision, taskOf);
  };
}

async function approveValue(
  ledger: Ledger,
  job: Job,
  item: Item,
  decision: Decision,
  taskOf: TaskLoader,
): Promise<Approval | Refused> {
  const check = async (draft: Json, options: { mayCall: boolean }): ReturnType<AnswerCheck> => {
    const task = await taskOf();
    if (task instanceof UsageError) return { refusal: { code: 'no_task', message: task.message } };
    return { ...(await checkValue({ ledger, job, task, item }, draft, options)), taskVersion: versionOf(task, job) };
  };
  const row = await waitingRowOf(ledger.read, item);
  if (row) return approveAnswer(job.spec, row, decision, { check, isCurrent: item.taskVersion === job.taskVersion });

  const best = modelAnswer(item, await attemptsOf(ledger.read, item));
  const draft = decision.value === undefined ? best?.answer : decision.value;
  if (draft === undefined)
    return { refusal: { code: 'schema', message: 'No attempt gave an answer to approve. Give a value.' } };
  const checked = await check(draft, { mayCall: true });
  if ('refusal' in checked) return checked;
  const refusal = refusalOf(checked, decision.reason);
  if (refusal) return refusal;

  const { value, issues, taskVersion } = checked;
  const changes = correctionsOf(best, draft, value ?? null, job.spec);
  const corrects = !best || !same(job.spec, acceptedValue(best), value ?? null);
  const flags = (best?.flags ?? item.flags).filter(saysUnread);
  return { answer: draft, value, issues, flags, changes, corrects, taskVersion };
}

async function approveToolCall(
  db: Db,
  item: Item,
  { value }: Decision,
  taskOf: TaskLoader,
): Promise<Approval | Refused> {
  const held = heldCall(await attemptsOf(db, item), await journalOf(db, item));
  if (!held || value === undefined || canonicalJson(value) === canonicalJson(held.arguments)) return {};
  if (held.stage === 'after')
    return { refusal: { code: 'schema', message: 'The tool has run, so its arguments can no longer change.' } };

  const task = await taskOf();
  if (task instanceof UsageError) return { refusal: { code: 'no_task', message: task.message } };
  const schema = isSession(task) ? task[TOOLING].tools.get(held.name)?.schema : undefined;
  const checked = await schema?.check(value).catch((error) => taskError(`${held.name}.parameters`, error));
  if (!checked || !('issues' in checked)) return {};
  return refused('schema', `The value does not fit the parameters of "${held.name}"`, checked.issues);
}
