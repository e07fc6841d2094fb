// An attempt at a job's item. Its reply and its verdict are stored, so a bug in the task is a verdict too.

import type { CallLabel } from '../calls/store.js';
import type { Judgement, Reply } from '../core/reply.js';
import { mayLackValues, unseenContent } from './attach.js';
import { compileTask } from './define.js';
import { isModelTask, type Task } from './definition.js';
import { embedRow } from './embeddings.js';
import { type AttemptScope, flagsOf, taskError, toJudgement } from './judge.js';
import { kindOf } from './kinds/index.js';
import { type NextAttempt, recordBug } from './kinds/kind.js';

/** Gets the attempt's reply, and records it under `label`. */
export async function makeAttempt(task: Task, label: CallLabel, attempt: NextAttempt): Promise<Reply> {
  const kind = kindOf(task);
  // A certificate will rank the row by it. Its workers need then make no calls, and have no keys.
  if (isModelTask(task)) await embedRow(attempt.caller, task, attempt.input);
  return kind.request(attempt).then(
    (request) => kind.call(request, label, attempt),
    (error) => recordBug(kind.requestOption, error, label, attempt),
  );
}

/** Judges a recorded reply. It throws only `NotNow`. */
export async function judgeRecorded(task: Task, reply: Reply, scope: AttemptScope): Promise<Judgement> {
  if (reply.kind === 'none') return reply.judgement;
  try {
    const judgement = toJudgement(await kindOf(task).judge(reply, scope));
    const unseen = unseenContent(task, scope.input, reply);
    if (judgement.kind !== 'pass' || judgement.answer === undefined)
      return unseen.length > 0 ? { ...judgement, flags: [...unseen, ...(judgement.flags ?? [])] } : judgement;
    if (unseen.length > 0 && mayLackValues(task, scope.input, reply, judgement.answer, compileTask(task).schema?.json))
      return { ...judgement, kind: 'review', issues: unseen, flags: unseen, value: undefined };
    const before = scope.earlier.flatMap(({ judgement: { answer } }) => (answer === undefined ? [] : [answer]));
    // The larger model never saw the earlier answers.
    const ungrounded = judgement.escalation
      ? judgement.flags
      : await flagsOf(task, judgement.answer, before, scope.input);
    const flags = [...unseen, ...(ungrounded ?? [])];
    return flags.length > 0 ? { ...judgement, flags } : judgement;
  } catch (error) {
    return taskError('The task', error);
  }
}
