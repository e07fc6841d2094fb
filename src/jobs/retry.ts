import { UsageError } from '../core/errors.js';
import { STATUSES, type Status } from '../core/item.js';
import { canonicalJson } from '../core/json.js';
import type { Settings } from '../core/settings.js';
import { saveJob } from '../ledger/jobs.js';
import type { Sweep } from '../ledger/tables.js';
import type { TaskRef } from '../task/load.js';
import { mergeSettings } from '../task/settings.js';
import type { Backend } from './backend.js';
import { operateOn, refuseForSession } from './operations.js';
import { wakeWorkflows } from './review/outbox.js';
import { changeSettings } from './setup.js';
import { liftAutomaticPause, sweep } from './sweep.js';

export interface RetryOptions extends Pick<Settings, 'model' | 'baseUrl'> {
  /** Default: `failed` and `in_review`. With `rule`, `defaulted` too; with `ids`, any. */
  status?: Status[];
  /** Only items with an issue of this rule. Waiting audits are left alone, unless this is `audit` or `ids` names them. */
  rule?: string;
  ids?: string[];
  /** What the model is told, beside its last answer. */
  hint?: string;
  /** Changes the job's own settings first, such as its budget. That needs `task`, or the file that the job remembers. */
  settings?: Settings;
  task?: TaskRef;
}

/** Opens a new round for the chosen items, keeping their history. Returns how many those are. */
export async function retry(backend: Backend, jobName: string, options: RetryOptions = {}): Promise<number> {
  const { settings = {}, task } = options;
  const asked = sweepOf(options);
  return operateOn(backend, jobName, 'retry', async (job, lock) => {
    refuseForSession(job, 'ask again for a turn');
    if (Object.keys(settings).length > 0) {
      const changed = await changeSettings(job, settings, task);
      await lock.write(async (db) => liftAutomaticPause(db, await saveJob(db, changed)));
    }
    // Repeating an interrupted retry only finishes it. Starting over would pay again for items that have failed again.
    const earlier = lock.unfinished?.kind === 'retry' ? lock.unfinished : undefined;
    const isRepeat = earlier && canonicalJson({ ...earlier, after: 0 }) === canonicalJson(asked);
    if (earlier && !isRepeat) await sweep(backend.ledger, lock, job, earlier);
    const retried = await sweep(backend.ledger, lock, job, isRepeat ? earlier : asked);
    await wakeWorkflows(backend, job);
    return retried;
  });
}

function sweepOf({ status, rule, ids, hint, model, baseUrl }: RetryOptions): Sweep {
  const statuses: readonly Status[] =
    status ?? (ids ? STATUSES : rule ? ['failed', 'in_review', 'defaulted'] : ['failed', 'in_review']);
  const unknown = statuses.find((each) => !STATUSES.includes(each));
  if (unknown !== undefined) throw new UsageError(`"${unknown}" is not a status. They are: ${STATUSES.join(', ')}.`);
  return {
    kind: 'retry',
    after: 0,
    statuses,
    ...(rule !== undefined && { rule }),
    ...(ids && { ids: [...new Set(ids)] }),
    hint: hint?.trim() ? hint : null,
    overrides: model || baseUrl ? mergeSettings(undefined, {}, { model, baseUrl }) : null,
  };
}
