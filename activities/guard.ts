import type { Verdict } from '../src/core/verdict.js';
import { hasDue } from '../src/ledger/items.js';
import { findJob, saveRecent } from '../src/ledger/jobs.js';
import type { Db, Pause } from '../src/ledger/tables.js';

/** How many of the latest endings each threshold looks at. */
const WINDOWS = { taskErrors: 20, exhausted: 50 };
const MARKS = { task_error: 'e', retry: 'x', pass: '.', review: '.', fail: '.' };

/**
 * Notes the verdicts that a job's rounds ended on. When most end badly, the fault is the task's and not the
 * rows', so it returns a reason to pause before the money is spent and the reviewers are buried.
 */
export async function watchEndings(db: Db, key: string, verdicts: readonly Verdict[]): Promise<Pause | undefined> {
  const job = await findJob(db, { key });
  if (!job || verdicts.length === 0) return undefined;
  const recent = (job.recent + verdicts.map(({ kind }) => MARKS[kind]).join('')).slice(-WINDOWS.exhausted);
  if (recent !== job.recent) await saveRecent(db, key, recent);

  const alarm = (name: keyof typeof WINDOWS, kind: Verdict['kind']): string | undefined => {
    const size = WINDOWS[name];
    const bad = [...recent.slice(-size)].filter((mark) => mark === MARKS[kind]).length;
    const example = verdicts
      .findLast((verdict) => verdict.kind === kind)
      ?.issues.find(({ rule }) => kind === 'retry' || rule === kind);
    if (!example || recent.length < size || bad <= size * job.spec.pauseWhen[name]) return undefined;
    return `${bad} of the last ${size} items, such as: ${example.message}`;
  };
  const [bugs, exhausted] = [alarm('taskErrors', 'task_error'), alarm('exhausted', 'retry')];
  if (!(bugs || exhausted) || !(await hasDue(db, job, 'lane'))) return undefined;

  const mend = `Mend the task and run "amends recheck ${job.name} <task> --apply", which costs nothing`;
  return bugs
    ? { code: 'task_errors', message: `The task's code threw on ${bugs}\n${mend}; or go on with --max-task-errors 1.` }
    : { code: 'exhausted', message: `The attempts ran out on ${exhausted}\n${mend}; or go on with --max-exhausted 1.` };
}
